/* How a capture will be made on a phone: the options, with every open choice settled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "capture/options.h"

/* What tuning knows of a phone. Zeroed is a recent one of which nothing more is known. */
struct android_traits {
    struct capture_platform platform;
    int cpu_count;
    int64_t memory_bytes, free_bytes;
    int perfetto_version;
    bool lacks_heapprofd, lacks_traced_perf, lacks_simpleperf;
};

struct android_plan {
    const struct capture_options *options;
    struct android_traits traits;
    bool is_live;
    char *process; /* the target as the phone's daemons match it; NULL for a pid or no target */

    bool uses_perfetto;
    bool has_heap;
    enum capture_sampler sampler; /* SAMPLER_AUTO when the CPU is not sampled */
    bool sources[SOURCE_COUNT];
    bool traces_start_up; /* Android's own sections, such as bindApplication */

    int64_t limit_ns; /* the duration, or the backstop of a capture that has none */
    int64_t frequency_hz, segment_ns;
    int64_t interval_bytes, shmem_bytes, dump_interval_ns;
    int64_t buffer_bytes, second_buffer_bytes, size_limit_bytes;
    int64_t write_period_ns, flush_period_ns;
};

/* The options must be finished, and outlive the plan. */
void android_plan_make(struct android_plan *plan, const struct capture_options *options,
                       const struct android_traits *traits, bool is_live);
/* Makes its choices again, after a change to its traits. */
void android_plan_settle(struct android_plan *plan);
/* Refuses options that this version of Android, or the chosen sampler, lacks. */
bool android_plan_check(const struct android_plan *plan, struct error *error);
void android_plan_free(struct android_plan *plan);

/* Whether the phone's API level is this one or later, which an unknown phone's is. */
static inline bool android_is_at_least(const struct android_traits *traits, int api_level) {
    return !traits->platform.api_level || traits->platform.api_level >= api_level;
}

/* traced refuses a longer duration. */
int64_t android_longest_trace_ns(const struct android_traits *traits);

/* The program that a command line runs in the end, behind env, taskset, `sh -c` and their like,
 * without its folder. The caller frees it. */
char *android_program_name(char *const *words);
