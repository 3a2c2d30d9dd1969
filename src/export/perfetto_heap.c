#include "export/perfetto_heap.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
    /* Listing an idle stack costs a few bytes a dump; bringing it back costs all its frames. */
    DUMPS_BEFORE_FORGETTING = 8
};

struct stack_totals {
    callsite_id callsite;
    uint32_t idle_dumps;
    uint64_t iid;
    int64_t columns[HEAP_COLUMN_COUNT];
};

/* The running totals of one heap of one process. */
struct heap_ledger {
    process_id process;
    string_id name;
    bool is_peak;
    VECTOR(struct stack_totals) stacks;
    struct map indexes; /* + 1, by callsite */
};

/* What ties a row to its dump. */
struct dump_key {
    int64_t time_ns;
    process_id process;
    size_t index;
};

struct key_cursor {
    VECTOR(struct dump_key) keys;
    size_t next;
};

static int compare_moments(const struct dump_key *a, const struct dump_key *b) {
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->process, b->process);
}

static int compare_keys(const void *left, const void *right) {
    const struct dump_key *a = left, *b = right;
    int order = compare_moments(a, b);
    return order ? order : COMPARE(a->index, b->index);
}

static struct key_cursor sort_new_rows(const struct profile *profile, const struct samples *table,
                                       size_t *written_count) {
    struct key_cursor rows = {0};
    for (; table && *written_count < table->rows.count; ++*written_count) {
        const struct sample *row = &table->rows.items[*written_count];
        process_id process = profile->tasks.threads.items[row->thread].process;
        vector_push(&rows.keys, (struct dump_key){row->time_ns, process, *written_count});
    }
    vector_sort(&rows.keys, compare_keys);
    return rows;
}

static struct heap_ledger *find_ledger(struct perfetto_heap *heap, const struct heap_dump *dump,
                                       bool is_peak) {
    vector_each (ledger, &heap->ledgers)
        if ((*ledger)->process == dump->process && (*ledger)->name == dump->heap_name &&
            (*ledger)->is_peak == is_peak)
            return *ledger;
    struct heap_ledger *ledger = memory_zeroed(1, sizeof *ledger);
    *ledger = (struct heap_ledger){dump->process, dump->heap_name, is_peak};
    vector_push(&heap->ledgers, ledger);
    return ledger;
}

static void free_ledger(struct heap_ledger *ledger) {
    vector_free(&ledger->stacks);
    map_free(&ledger->indexes);
    free(ledger);
}

static void enter_row(struct perfetto_heap *heap, struct heap_ledger *ledger,
                      const struct samples *table, size_t row) {
    callsite_id callsite = table->rows.items[row].callsite;
    uint32_t *index = map_insert(&ledger->indexes, callsite);
    if (!*index) {
        /* Totals start from zero under a new id: a reader has forgotten any earlier one. */
        uint64_t iid = perfetto_sequence_intern(&heap->sequence, callsite);
        vector_push(&ledger->stacks, (struct stack_totals){.callsite = callsite, .iid = iid});
        *index = (uint32_t)ledger->stacks.count;
    }
    struct stack_totals *stack = &ledger->stacks.items[*index - 1];
    stack->idle_dumps = 0;
    for (size_t column = 0; column < table->column_count; column++)
        stack->columns[column] = wrapping_add(
            stack->columns[column], table->values.items[row * table->column_count + column]);
}

/* A row with no label belongs to the first dump of its moment. */
static bool belongs_to(const struct profile *profile, string_id labels,
                       const struct heap_dump *dump, bool is_first) {
    const char *text = profile_text(profile, labels);
    if (!text_starts_with(text, "heap="))
        return is_first;
    const char *name = profile_text(profile, dump->heap_name);
    text += strlen("heap=");
    return text_starts_with(text, name) && strcspn(text, "\n") == strlen(name);
}

/* Returns the dump's ledger, or NULL when the table has no rows for it. */
static struct heap_ledger *enter_rows(struct perfetto_heap *heap, const struct samples *table,
                                      struct key_cursor *rows, const struct dump_key *key,
                                      bool is_first) {
    const struct profile *profile = heap->sequence.profile;
    const struct heap_dump *dump = &profile->heap_dumps.items[key->index];
    const struct dump_key *keys = rows->keys.items;
    while (rows->next < rows->keys.count && compare_moments(&keys[rows->next], key) < 0)
        rows->next++;
    struct heap_ledger *ledger = NULL;
    for (size_t i = rows->next; i < rows->keys.count && !compare_moments(&keys[i], key); i++) {
        if (!belongs_to(profile, samples_labels(table, keys[i].index), dump, is_first))
            continue;
        ledger = ledger ? ledger : find_ledger(heap, dump, table == profile->heap_peaks);
        enter_row(heap, ledger, table, keys[i].index);
    }
    return ledger;
}

static void forget_idle_stacks(struct heap_ledger *ledger) {
    for (size_t i = ledger->stacks.count; i-- > 0;) {
        struct stack_totals *stack = &ledger->stacks.items[i];
        if (stack->columns[HEAP_NET_BYTES] || stack->columns[HEAP_NET_COUNT] ||
            ++stack->idle_dumps < DUMPS_BEFORE_FORGETTING)
            continue;
        callsite_id forgotten = stack->callsite;
        *stack = ledger->stacks.items[--ledger->stacks.count];
        map_put(&ledger->indexes, stack->callsite, (uint32_t)i + 1);
        map_remove(&ledger->indexes, forgotten);
    }
}

static Trace__HeapSample describe_stack(const struct stack_totals *stack, bool is_peak) {
    Trace__HeapSample sample = TRACE__HEAP_SAMPLE__INIT;
    const int64_t *columns = stack->columns;
    SET_FIELD(&sample, callstack_id, stack->iid);
    if (is_peak) {
        SET_FIELD(&sample, self_max, columns[HEAP_PEAK_BYTES]);
        SET_FIELD(&sample, self_max_count, columns[HEAP_PEAK_COUNT]);
        return sample;
    }
    SET_FIELD(&sample, self_allocated, columns[HEAP_ALLOCATED_BYTES]);
    SET_FIELD(&sample, self_freed,
              wrapping_subtract(columns[HEAP_ALLOCATED_BYTES], columns[HEAP_NET_BYTES]));
    SET_FIELD(&sample, alloc_count, columns[HEAP_ALLOCATED_COUNT]);
    SET_FIELD(&sample, free_count,
              wrapping_subtract(columns[HEAP_ALLOCATED_COUNT], columns[HEAP_NET_COUNT]));
    return sample;
}

/* Dumps are timed on the coarse monotonic clock, which this makes equal to the trace's own. */
static void write_clocks(struct perfetto_heap *heap, uint64_t time_ns, struct buffer *out) {
    Trace__ClockSnapshot__Clock boot = TRACE__CLOCK_SNAPSHOT__CLOCK__INIT, coarse = boot;
    SET_FIELD(&boot, clock_id, TRACE__CLOCK_ID__BOOTTIME);
    SET_FIELD(&boot, timestamp, time_ns);
    SET_FIELD(&coarse, clock_id, TRACE__CLOCK_ID__MONOTONIC_COARSE);
    SET_FIELD(&coarse, timestamp, time_ns);
    Trace__ClockSnapshot snapshot = TRACE__CLOCK_SNAPSHOT__INIT;
    snapshot.clocks = (Trace__ClockSnapshot__Clock *[]){&boot, &coarse};
    snapshot.n_clocks = 2;
    Trace__Packet packet = TRACE__PACKET__INIT;
    packet.clock_snapshot = &snapshot;
    perfetto_sequence_append(&heap->sequence, &packet, out);
}

static void write_dump(struct perfetto_heap *heap, const struct heap_dump *dump,
                       struct heap_ledger *ledger, struct buffer *out) {
    const struct profile *profile = heap->sequence.profile;
    uint64_t time_ns = (uint64_t)wrapping_add(dump->time_ns, heap->clock_offset_ns);
    if (!heap->packet_count)
        write_clocks(heap, time_ns, out);
    perfetto_sequence_flush(&heap->sequence, out);

    Trace__ProcessHeap process = TRACE__PROCESS_HEAP__INIT;
    SET_FIELD(&process, pid, MAX(profile->tasks.processes.items[dump->process].pid, 0));
    SET_FIELD(&process, timestamp, time_ns);
    SET_FIELD(&process, sampling_interval_bytes, dump->interval_bytes);
    SET_FIELD(&process, orig_sampling_interval_bytes, dump->interval_bytes);
    process.heap_name = dump->heap_name ? (char *)profile_text(profile, dump->heap_name) : NULL;
    process.n_samples = ledger->stacks.count;
    process.samples = memory_zeroed(process.n_samples, sizeof *process.samples);
    Trace__HeapSample *samples = memory_zeroed(process.n_samples, sizeof *samples);
    for (size_t i = 0; i < process.n_samples; i++) {
        samples[i] = describe_stack(&ledger->stacks.items[i], ledger->is_peak);
        process.samples[i] = &samples[i];
    }
    Trace__ProfilePacket content = TRACE__PROFILE_PACKET__INIT;
    content.process_dumps = (Trace__ProcessHeap *[]){&process};
    content.n_process_dumps = 1;
    SET_FIELD(&content, index, heap->packet_count++);
    Trace__Packet packet = TRACE__PACKET__INIT;
    SET_FIELD(&packet, timestamp, time_ns);
    packet.profile_packet = &content;
    perfetto_sequence_append(&heap->sequence, &packet, out);
    free(process.samples);
    free(samples);
    if (!ledger->is_peak)
        forget_idle_stacks(ledger);
}

void perfetto_heap_write(struct perfetto_heap *heap, struct buffer *out) {
    const struct profile *profile = heap->sequence.profile;
    VECTOR(struct dump_key) dumps = {0};
    for (; heap->dump_count < profile->heap_dumps.count; heap->dump_count++) {
        const struct heap_dump *dump = &profile->heap_dumps.items[heap->dump_count];
        vector_push(&dumps, (struct dump_key){dump->time_ns, dump->process, heap->dump_count});
    }
    vector_sort(&dumps, compare_keys);
    struct key_cursor changes = sort_new_rows(profile, profile->heap, &heap->change_count);
    struct key_cursor peaks = sort_new_rows(profile, profile->heap_peaks, &heap->peak_count);
    vector_each (key, &dumps) {
        const struct heap_dump *dump = &profile->heap_dumps.items[key->index];
        bool is_first = key == dumps.items || compare_moments(key - 1, key);
        struct heap_ledger *changed = enter_rows(heap, profile->heap, &changes, key, is_first);
        struct heap_ledger *peaked = enter_rows(heap, profile->heap_peaks, &peaks, key, is_first);
        if (changed)
            write_dump(heap, dump, changed, out);
        if (peaked)
            write_dump(heap, dump, peaked, out);
        if (!changed && !peaked)
            write_dump(heap, dump, find_ledger(heap, dump, !profile->heap), out);
    }
    vector_free(&peaks.keys);
    vector_free(&changes.keys);
    vector_free(&dumps);
}

void perfetto_heap_end_process(struct perfetto_heap *heap, process_id process) {
    size_t kept = 0;
    vector_each (ledger, &heap->ledgers) {
        if ((*ledger)->process == process)
            free_ledger(*ledger);
        else
            heap->ledgers.items[kept++] = *ledger;
    }
    heap->ledgers.count = kept;
}

void perfetto_heap_free(struct perfetto_heap *heap) {
    vector_each (ledger, &heap->ledgers)
        free_ledger(*ledger);
    vector_free(&heap->ledgers);
    perfetto_sequence_free(&heap->sequence);
}
