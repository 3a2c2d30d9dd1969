#include "capture/local/events.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/options.h"
#include "readers/perf/event_names.h"
#include "symbols/unwind.h"

enum {
    LARGEST_RING_BYTES = 8 << 20,
    SMALLEST_RING_BYTES = 128 << 10,
    MOST_BYTES_IN_ALL_RINGS = 256 << 20,
    /* A ring should outlast this long a wait for the thread that empties it. */
    RING_SPAN_MS = 100,
    SMALLEST_TUNED_STACK_BYTES = 8 << 10,
    MOST_ATTACH_PASSES = 4,
    READ_FORMAT_LOST = 1 << 4, /* from Linux 6.0 */
};

/* How a sample starts, given the sample type below. */
struct sample_head {
    struct perf_event_header header;
    uint64_t address;
    uint32_t pid, tid;
    uint64_t time_ns, id;
    uint32_t cpu, reserved;
    uint64_t period;
};

#define SAMPLE_HEAD_TYPE                                                                           \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU |      \
     PERF_SAMPLE_PERIOD)

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu) {
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool has_generic_name(struct perf_event_attr *attr, uint32_t type, uint64_t config,
                             const char *name) {
    attr->type = type;
    attr->config = config;
    char *known = event_generic_name(attr);
    bool is_equal = known && strcasecmp(known, name) == 0;
    free(known);
    return is_equal;
}

static bool find_event(struct perf_event_attr *attr, const char *name) {
    /* These are perf's short names. */
    name = strcmp(name, "cycles") == 0     ? "cpu-cycles"
           : strcmp(name, "branches") == 0 ? "branch-instructions"
                                           : name;
    for (uint64_t config = 0; config < PERF_COUNT_HW_MAX; config++)
        if (has_generic_name(attr, PERF_TYPE_SOFTWARE, config, name) ||
            has_generic_name(attr, PERF_TYPE_HARDWARE, config, name))
            return true;
    for (uint64_t cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
        for (uint64_t operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++)
            for (uint64_t result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++)
                if (has_generic_name(attr, PERF_TYPE_HW_CACHE,
                                     cache | operation << 8 | result << 16, name))
                    return true;
    return false;
}

static bool describe_event(struct perf_event_attr *attr, const struct capture_options *options,
                           int64_t frequency_hz, struct error *error) {
    *attr = (struct perf_event_attr){
        .size = sizeof *attr,
        .sample_type = SAMPLE_HEAD_TYPE | PERF_SAMPLE_CALLCHAIN,
        .read_format = READ_FORMAT_LOST,
        .disabled = 1,
        .inherit = !options->all,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    if (!find_event(attr, options->event ? options->event : "cpu-clock"))
        return error_set(error,
                         "there is no event named %s. Try cpu-clock, cpu-cycles, instructions, "
                         "cache-misses, branch-misses, page-faults or context-switches.",
                         options->event);
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    attr->exclude_idle = is_clock;
    attr->freq = !is_clock;
    attr->sample_period = is_clock ? NS_PER_SECOND / frequency_hz : frequency_hz;
    if (options->call_graph != CALL_GRAPH_FRAME_POINTERS && unwind_register_mask(HOST_MACHINE)) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = unwind_register_mask(HOST_MACHINE);
        attr->exclude_callchain_user = 1;
    }
    return true;
}

static bool is_refusal(int cause) {
    return cause == EACCES || cause == EPERM;
}

static bool explain_probe(struct events *events, const struct capture_options *options,
                          struct error *error) {
    int cause = errno;
    int64_t paranoid = proc_kernel_setting("perf_event_paranoid", 0);
    /* Every kernel with perf events has the software ones. gVisor has none, and says ENODEV. */
    bool is_absent =
        cause == ENOSYS || (events->attr.type == PERF_TYPE_SOFTWARE &&
                            (cause == ENODEV || cause == ENOENT || cause == EOPNOTSUPP));
    events->is_denied = is_refusal(cause) || is_absent;
    if (is_absent)
        return error_set(error, "this kernel or sandbox has no perf events (%s).", strerror(cause));
    if (is_refusal(cause) && paranoid > 2 && geteuid() != 0)
        return error_set(error,
                         "the kernel denies CPU sampling: kernel.perf_event_paranoid is %" PRId64
                         ". Run as root, or allow it with: sysctl kernel.perf_event_paranoid=1",
                         paranoid);
    if (events->is_denied)
        return error_set(error,
                         "perf_event_open is denied here (%s). In a container, add the capability "
                         "CAP_PERFMON.",
                         strerror(cause));
    if (events->attr.type != PERF_TYPE_SOFTWARE)
        return error_set(error,
                         "this machine cannot sample %s, as most virtual machines cannot (%s). "
                         "Leave out --event to sample cpu-clock.",
                         options->event, strerror(cause));
    return error_from_errno(error, "the kernel cannot sample the CPU");
}

/* Tries the event on this process, and gives up what the kernel lacks or denies. */
static bool probe(struct events *events, const struct capture_options *options,
                  struct error *error) {
    struct perf_event_attr *attr = &events->attr;
    int fd;
    while ((fd = open_event(attr, 0, -1)) < 0) {
        if (errno == EINVAL && attr->read_format)
            attr->read_format = 0;
        else if (is_refusal(errno) && !attr->exclude_kernel)
            attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
        else
            return explain_probe(events, options, error);
    }
    close(fd);
    return true;
}

/* A ring belongs to an idle event of our own, so that it outlives every profiled thread. */
static bool map_rings(struct events *events, size_t ring_bytes, int cpu_count) {
    const struct perf_event_attr *attr = &events->attr;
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
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int fd = open_event(&holder, 0, cpu);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0 || !rings_add(events->rings, fd, ring_bytes))
            return false;
        vector_push(&events->cpus, (struct cpu_ring){cpu, fd});
    }
    return true;
}

/* Returns the size of each, or 0. What a user may lock in memory is found by trying. */
static size_t map_largest_rings(struct events *events, struct error *error) {
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    for (size_t bytes = LARGEST_RING_BYTES; bytes >= SMALLEST_RING_BYTES; bytes /= 2) {
        if (bytes * (size_t)cpu_count > MOST_BYTES_IN_ALL_RINGS && bytes > SMALLEST_RING_BYTES)
            continue;
        if (map_rings(events, bytes, cpu_count))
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
    int64_t most_hz = MAX(proc_kernel_setting("perf_event_max_sample_rate", INT64_MAX), 1);
    int64_t frequency_hz =
        options->frequency_hz ? options->frequency_hz : MIN(CAPTURE_DEFAULT_FREQUENCY_HZ, most_hz);
    if (frequency_hz > most_hz)
        return error_set(error,
                         "this kernel samples at most %" PRId64 " times a second. Lower "
                         "--frequency, or raise kernel.perf_event_max_sample_rate.",
                         most_hz);
    if (!describe_event(&events->attr, options, frequency_hz, error) ||
        !probe(events, options, error))
        return false;
    size_t ring_bytes = map_largest_rings(events, error);
    /* A sample takes this much of the ring, but the kernel copies only the stack that there is. */
    int64_t tuned_bytes = (int64_t)ring_bytes * 1000 / (frequency_hz * RING_SPAN_MS);
    int64_t stack_bytes =
        options->stack_bytes ? options->stack_bytes : MAX(tuned_bytes, SMALLEST_TUNED_STACK_BYTES);
    if (events->attr.sample_type & PERF_SAMPLE_STACK_USER)
        events->attr.sample_stack_user = (uint32_t)MIN(stack_bytes, CAPTURE_MOST_STACK_BYTES) & ~7U;
    return ring_bytes;
}

/* Fails with errno set. */
static bool attach_task(struct events *events, pid_t tid) {
    vector_each (ring, &events->cpus) {
        int fd = open_event(&events->attr, tid, ring->cpu);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0)
            return false;
        vector_push(&events->fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
            (!events->attr.enable_on_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0))
            return false;
    }
    return true;
}

static bool explain_attach(pid_t pid, struct error *error) {
    if (is_refusal(errno))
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
    events->attr.enable_on_exec = 1;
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
            if (is_refusal(errno) && (asked_count > 1 || !thread->is_required))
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
    if (attach_task(events, -1))
        return true;
    if (is_refusal(errno))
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
}
