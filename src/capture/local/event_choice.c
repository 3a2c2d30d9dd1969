#include "capture/local/event_choice.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/local/proc.h"
#include "capture/options.h"
#include "readers/perf/event_names.h"
#include "symbols/unwind.h"

enum {
    READ_FORMAT_LOST = 1 << 4, /* from Linux 6.0 */
    /* How long a ring lasts while it waits for the thread that empties it. The shorter span is a
     * few of the scheduler's turns, and is risked only so that common stacks stay whole. */
    SAFE_SPAN_MS = 100,
    SHORTEST_SPAN_MS = 16,
    COMMON_STACK_BYTES = 32 << 10,
    SMALLEST_TUNED_STACK_BYTES = 8 << 10,
};

#define SAMPLE_HEAD_TYPE                                                                           \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU |      \
     PERF_SAMPLE_PERIOD)

int event_choice_open(const struct perf_event_attr *attr, pid_t pid, int cpu) {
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
    name = strcasecmp(name, "cycles") == 0     ? "cpu-cycles"
           : strcasecmp(name, "branches") == 0 ? "branch-instructions"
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
    /* It is the default, but stating it tells the reader which chains were cut. */
    attr->sample_max_stack =
        (uint16_t)MIN(proc_kernel_setting("perf_event_max_stack", 0), UINT16_MAX);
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

bool event_choice_is_refusal(int cause) {
    return cause == EACCES || cause == EPERM;
}

static bool explain_probe(struct event_choice *choice, const struct capture_options *options,
                          struct error *error) {
    int cause = errno;
    int64_t paranoid = proc_kernel_setting("perf_event_paranoid", 0);
    /* Every kernel with perf events has the software ones. gVisor has none, and says ENODEV. */
    bool is_absent =
        cause == ENOSYS || (choice->attr.type == PERF_TYPE_SOFTWARE &&
                            (cause == ENODEV || cause == ENOENT || cause == EOPNOTSUPP));
    choice->is_denied = event_choice_is_refusal(cause) || is_absent;
    if (is_absent)
        return error_set(error, "this kernel or sandbox has no perf events (%s).", strerror(cause));
    if (event_choice_is_refusal(cause) && paranoid > 2 && geteuid() != 0)
        return error_set(error,
                         "the kernel denies CPU sampling: kernel.perf_event_paranoid is %" PRId64
                         ". Run as root, or allow it with: sysctl kernel.perf_event_paranoid=1",
                         paranoid);
    if (choice->is_denied)
        return error_set(error,
                         "perf_event_open is denied here (%s). In a container, add the capability "
                         "CAP_PERFMON.",
                         strerror(cause));
    if (choice->attr.type != PERF_TYPE_SOFTWARE)
        return error_set(error,
                         "this machine cannot sample %s, as most virtual machines cannot (%s). "
                         "Leave out --event to sample cpu-clock.",
                         options->event, strerror(cause));
    return error_from_errno(error, "the kernel cannot sample the CPU");
}

/* Tries the event on this process, and gives up what the kernel lacks or denies. */
static bool probe(struct event_choice *choice, const struct capture_options *options,
                  struct error *error) {
    struct perf_event_attr *attr = &choice->attr;
    int fd;
    while ((fd = event_choice_open(attr, 0, -1)) < 0) {
        if (errno == EINVAL && attr->read_format)
            attr->read_format = 0;
        else if (event_choice_is_refusal(errno) && !attr->exclude_kernel)
            attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
        else
            return explain_probe(choice, options, error);
    }
    close(fd);
    return true;
}

/* These happen in the scheduler, so there is no moment in a program at which to count them. */
static bool happens_only_in_kernel(const struct perf_event_attr *attr) {
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

bool event_choice_make(struct event_choice *choice, const struct capture_options *options,
                       struct error *error) {
    int64_t most_hz = MAX(proc_kernel_setting("perf_event_max_sample_rate", INT64_MAX), 1);
    choice->frequency_hz =
        options->frequency_hz ? options->frequency_hz : MIN(CAPTURE_DEFAULT_FREQUENCY_HZ, most_hz);
    if (choice->frequency_hz > most_hz)
        return error_set(error,
                         "this kernel samples at most %" PRId64 " times a second. Lower "
                         "--frequency, or raise kernel.perf_event_max_sample_rate.",
                         most_hz);
    if (!describe_event(&choice->attr, options, choice->frequency_hz, error) ||
        !probe(choice, options, error))
        return false;
    if (choice->attr.exclude_kernel && happens_only_in_kernel(&choice->attr))
        return error_set(error,
                         "%s happen in the kernel, which this user may not sample. Run as root, or "
                         "allow it with: sysctl kernel.perf_event_paranoid=1",
                         options->event);
    return true;
}

/* A sample takes this much of the ring, but the kernel copies only the stack that there is. */
void event_choice_size_stack(struct event_choice *choice, int64_t asked_bytes, size_t ring_bytes) {
    if (!(choice->attr.sample_type & PERF_SAMPLE_STACK_USER))
        return;
    int64_t byte_milliseconds = (int64_t)ring_bytes * 1000 / choice->frequency_hz;
    int64_t bytes = MIN(byte_milliseconds / SHORTEST_SPAN_MS, COMMON_STACK_BYTES);
    bytes = MAX(bytes, byte_milliseconds / SAFE_SPAN_MS);
    bytes = asked_bytes ? asked_bytes : MAX(bytes, SMALLEST_TUNED_STACK_BYTES);
    choice->attr.sample_stack_user = (uint32_t)MIN(bytes, CAPTURE_MOST_STACK_BYTES) & ~7U;
}
