/* The kernel's events, which come in bundles of one CPU each. */
#pragma once

#include "readers/perfetto/clocks.h"
#include "readers/perfetto/scheduler.h"
#include "readers/perfetto/service.h"
#include "readers/perfetto/undecoded.h"

struct ftrace {
    struct threads *threads;
    struct clocks *clocks;
    const struct service *service;
    struct undecoded *undecoded;
    VECTOR(struct ftrace_cpu *) cpus;
    struct map cpu_indexes; /* by number; index + 1 */
    bool has_waking;        /* so sched_wakeup, which follows it, adds nothing */
    bool keeps_earlier;
    vector_u32 names; /* of the bundle that is being read */
    uint64_t overrun_at_start, overrun_count;
};

void ftrace_read_bundle(struct ftrace *ftrace, const Trace__FtraceBundle *message);
void ftrace_read_stats(struct ftrace *ftrace, const Trace__FtraceStats *stats);
void ftrace_free(struct ftrace *ftrace);
