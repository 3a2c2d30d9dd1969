#include "device/host.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The event is never enabled, so nothing is measured. */
bool host_allows(enum host_sampling sampling) {
    bool is_hardware = sampling == HOST_HARDWARE_EVENTS, is_all = sampling == HOST_ALL_PROCESSES;
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = is_hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .config = is_hardware ? (int)PERF_COUNT_HW_CPU_CYCLES : (int)PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000,
        .disabled = true,
        .exclude_kernel = sampling != HOST_KERNEL_FRAMES,
        .exclude_hv = true,
    };
    long fd = syscall(SYS_perf_event_open, &event, is_all ? -1 : 0, is_all ? sched_getcpu() : -1,
                      -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        close((int)fd);
    return fd >= 0;
}
