#include "capture/local/events.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/options.h"

enum {
    LARGEST_RING_BYTES = 8 << 20,
    SMALLEST_RING_BYTES = 128 << 10,
    MOST_BYTES_IN_ALL_RINGS = 256 << 20,
    MOST_ATTACH_PASSES = 4,
};

/* A ring belongs to an idle event of our own, so that it outlives every profiled thread. */
static bool map_rings(struct events *events, size_t ring_bytes, const vector_u32 *cpus) {
    const struct perf_event_attr *attr = &events->choice.attr;
    struct perf_event_attr holder = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof holder,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(ring_bytes / 4),
        .use_clockid = 1,
        .clockid = attr->clockid,
    };
    rings_free(events->rings);
    events->cpus.count = 0;
    events->rings = rings_create((struct rings_layout){
        sizeof(struct sample_head), (size_t)__builtin_popcountll(attr->sample_regs_user)});
    vector_each (cpu, cpus) {
        int fd = event_choice_open(&holder, 0, (int)*cpu);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0 || !rings_add(events->rings, fd, ring_bytes))
            return false;
        vector_push(&events->cpus, (struct cpu_ring){(int)*cpu, fd});
    }
    return true;
}

/* Returns the size of each, or 0. What a user may lock in memory is found by trying. */
static size_t map_largest_rings(struct events *events, const vector_u32 *cpus,
                                struct error *error) {
    for (size_t bytes = LARGEST_RING_BYTES; bytes >= SMALLEST_RING_BYTES; bytes /= 2) {
        if (bytes * cpus->count > MOST_BYTES_IN_ALL_RINGS && bytes > SMALLEST_RING_BYTES)
            continue;
        if (map_rings(events, bytes, cpus))
            return bytes;
        if (errno != EPERM && errno != ENOMEM) {
            error_from_errno(error, "cannot make the kernel's buffers for samples");
            return 0;
        }
    }
    error_set(error, "there is no room for the kernel's buffers: other captures of this user hold "
                     "it. Raise 'ulimit -l' or kernel.perf_event_mlock_kb.");
    return 0;
}

bool events_prepare(struct events *events, const struct capture_options *options,
                    struct error *error) {
    if (!event_choice_make(&events->choice, options, error))
        return false;
    /* The kernel lets a user lock memory for each CPU that is online, and a virtual machine can
     * have a hundred more that are not. */
    vector_u32 cpus = proc_online_cpus();
    size_t ring_bytes = map_largest_rings(events, &cpus, error);
    vector_free(&cpus);
    event_choice_size_stack(&events->choice, options->stack_bytes, ring_bytes);
    return ring_bytes;
}

/* Fails with errno set. */
static bool attach_task(struct events *events, pid_t tid) {
    vector_each (ring, &events->cpus) {
        int fd = event_choice_open(&events->choice.attr, tid, ring->cpu);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0)
            return false;
        vector_push(&events->fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
            (!events->choice.attr.enable_on_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0))
            return false;
    }
    return true;
}

static bool explain_attach(pid_t pid, struct error *error) {
    if (event_choice_is_refusal(errno))
        return error_set(error,
                         "process %d cannot be profiled: it is another user's, or forbids being "
                         "traced. Run stacktop as root.",
                         pid);
    if (errno == EMFILE)
        return error_set(error,
                         "process %d has too many threads: each takes an open file for each CPU. "
                         "Raise 'ulimit -Hn', or use --all.",
                         pid);
    return error_from_errno(error, "cannot profile process %d", pid);
}

static void allow_many_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool events_attach_launched(struct events *events, pid_t pid, struct error *error) {
    allow_many_files();
    events->choice.attr.enable_on_exec = 1;
    return attach_task(events, pid) || explain_attach(pid, error);
}

struct found_thread {
    pid_t pid, tid;
    bool is_required;
};

typedef VECTOR(struct found_thread) found_threads;

static found_threads find_new_threads(vector_pid *pids, size_t required_count, struct map *known) {
    found_threads found = {0};
    proc_add_descendants(pids);
    for (size_t i = 0; i < pids->count; i++) {
        vector_pid tids = {0};
        proc_list_threads(pids->items[i], &tids);
        vector_each (tid, &tids) {
            if (!map_get(known, (uint64_t)*tid))
                vector_push(&found,
                            (struct found_thread){pids->items[i], *tid, i < required_count});
            map_put(known, (uint64_t)*tid, 1);
        }
        vector_free(&tids);
    }
    return found;
}

/* A thread that is not yet attached can start another, so this looks again until none is new. */
bool events_attach_running(struct events *events, vector_pid *pids, struct error *error) {
    allow_many_files();
    size_t asked_count = pids->count;
    struct map known = {0};
    bool is_attached = true, has_found = true;
    for (int pass = 0; is_attached && has_found && pass < MOST_ATTACH_PASSES; pass++) {
        found_threads found = find_new_threads(pids, asked_count, &known);
        has_found = found.count;
        events->may_overlap |= pass && has_found;
        vector_each (thread, &found) {
            if (!is_attached || attach_task(events, thread->tid) || errno == ESRCH)
                continue;
            /* Of several processes with one name, or of a family, some may be another user's. */
            if (event_choice_is_refusal(errno) && (asked_count > 1 || !thread->is_required))
                events->refused_count += thread->tid == thread->pid;
            else
                is_attached = explain_attach(thread->pid, error);
        }
        vector_free(&found);
    }
    map_free(&known);
    errno = events->refused_count ? EACCES : ESRCH;
    return is_attached && (events->fds.count || explain_attach(pids->items[0], error));
}

bool events_attach_all(struct events *events, struct error *error) {
    allow_many_files();
    events->is_by_cpu = true;
    if (attach_task(events, -1))
        return true;
    if (event_choice_is_refusal(errno))
        return error_set(error, "--all needs root, or: sysctl kernel.perf_event_paranoid=0");
    return error_from_errno(error, "cannot sample every process");
}

static bool is_duplicate(struct events *events, const uint8_t *record) {
    struct sample_head head;
    memcpy(&head.header, record, sizeof head.header);
    if (head.header.type == PERF_RECORD_EXIT) {
        struct {
            uint32_t pid, parent_pid, tid;
        } ended;
        memcpy(&ended, record + sizeof head.header, sizeof ended);
        vector_each (ring, &events->cpus)
            map_remove(&events->accepted_ids, map_pair(ended.tid, (uint32_t)ring->cpu));
    }
    if (head.header.type != PERF_RECORD_SAMPLE)
        return false;
    memcpy(&head, record, sizeof head);
    uint32_t *accepted = map_insert(&events->accepted_ids, map_pair(head.tid, head.cpu));
    uint32_t id = (uint32_t)(head.id % UINT32_MAX) + 1;
    *accepted = *accepted ? *accepted : id;
    return *accepted != id;
}

void events_drop_duplicates(struct events *events, struct buffer *records) {
    if (!events->may_overlap)
        return;
    size_t kept = 0;
    struct perf_event_header header;
    for (size_t at = 0; at < records->size; at += header.size) {
        memcpy(&header, records->bytes + at, sizeof header);
        if (is_duplicate(events, records->bytes + at))
            continue;
        if (kept != at)
            memmove(records->bytes + kept, records->bytes + at, header.size);
        kept += header.size;
    }
    records->size = kept;
}

int64_t events_count_missed_cpus(struct events *events) {
    struct map online = {0};
    vector_u32 cpus = proc_online_cpus();
    vector_each (cpu, &cpus)
        map_put(&online, *cpu, true);
    vector_each (ring, &events->cpus) {
        /* A CPU's own event ends for good when it goes offline. A thread's comes back. */
        if (!ring->is_dead)
            ring->is_dead = !map_remove(&online, (uint64_t)ring->cpu) && events->is_by_cpu;
    }
    size_t known_count = events->missed_cpus.count;
    vector_each (cpu, &cpus)
        if (map_get(&online, *cpu))
            map_put(&events->missed_cpus, *cpu, true);
    vector_free(&cpus);
    map_free(&online);
    return (int64_t)(events->missed_cpus.count - known_count);
}

void events_disable(struct events *events) {
    vector_each (fd, &events->fds)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

void events_append_losses(const struct events *events, struct buffer *records) {
    struct {
        struct perf_event_header header;
        uint64_t lost;
        uint64_t task, time_ns, id, cpu;
    } record = {{.type = PERF_RECORD_LOST_SAMPLES, .size = sizeof record}};
    vector_each (fd, &events->fds) {
        struct {
            uint64_t value, lost;
        } counts;
        if (read(*fd, &counts, sizeof counts) == sizeof counts)
            record.lost += counts.lost;
    }
    buffer_append(records, &record, sizeof record);
}

void events_free(struct events *events) {
    vector_each (fd, &events->fds)
        close(*fd);
    rings_free(events->rings);
    vector_free(&events->fds);
    vector_free(&events->cpus);
    map_free(&events->accepted_ids);
    map_free(&events->missed_cpus);
}
