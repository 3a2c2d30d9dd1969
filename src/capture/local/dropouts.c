#include "capture/local/dropouts.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>

static void note_record(struct dropouts *dropouts, const uint8_t *record,
                        struct perf_event_header header) {
    bool is_exec = header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!is_exec && header.type != PERF_RECORD_MMAP2 && header.type != PERF_RECORD_EXIT &&
        header.type != PERF_RECORD_LOST)
        return;
    struct task_event event = {.type = header.type};
    memcpy(&event.pid, record + sizeof header, sizeof event.pid);
    memcpy(&event.time_ns, record + header.size - 3 * sizeof(uint64_t), sizeof event.time_ns);
    vector_push(&dropouts->pending, event);
}

static void apply(struct dropouts *dropouts, const struct task_event *event) {
    if (event->type == PERF_RECORD_COMM)
        map_put(&dropouts->unmapped, event->pid, true);
    else if (event->type == PERF_RECORD_LOST)
        map_clear(&dropouts->unmapped);
    else if (map_remove(&dropouts->unmapped, event->pid) && event->type == PERF_RECORD_EXIT)
        dropouts->count++;
}

static int compare_times(const void *a, const void *b) {
    return COMPARE(((const struct task_event *)a)->time_ns,
                   ((const struct task_event *)b)->time_ns);
}

void dropouts_read(struct dropouts *dropouts, const struct buffer *records, int64_t complete_ns) {
    struct perf_event_header header;
    for (size_t at = 0; at < records->size; at += header.size) {
        memcpy(&header, records->bytes + at, sizeof header);
        note_record(dropouts, records->bytes + at, header);
    }
    vector_sort(&dropouts->pending, compare_times);
    size_t kept = 0;
    vector_each (event, &dropouts->pending) {
        if (event->time_ns < (uint64_t)complete_ns)
            apply(dropouts, event);
        else
            dropouts->pending.items[kept++] = *event;
    }
    dropouts->pending.count = kept;
}

void dropouts_free(struct dropouts *dropouts) {
    vector_free(&dropouts->pending);
    map_free(&dropouts->unmapped);
}
