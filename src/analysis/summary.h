/* What a profile holds, for the header, the pickers, the Health view and `info`. Like a tree, it
 * may be used on another thread while its analysis lives. Times are since the start. */
#pragma once

#include "analysis/analysis.h"

struct metric_total {
    const char *name, *unit;
    int64_t total; /* of what the query selects, as far as the metric can serve that */
    bool is_heap, is_level, has_threads, has_time;
};

struct task_total {
    int64_t pid, tid; /* a process's tid is -1 */
    const char *name, *process_name;
    int64_t total; /* of what the query selects, but for its choice of tasks */
};

struct named_text {
    const char *name, *text;
};

struct summary {
    const char *format;
    const char *metric; /* the one that the query means; NULL when there is none */
    int64_t duration_ns;
    VECTOR(struct metric_total) metrics;
    VECTOR(struct task_total) processes, threads; /* by total, falling */
    VECTOR(struct named_text) facts;
    findings health;          /* the gravest first; in a difference, of both sides */
    vector_i64 dump_times_ns; /* rising, each once */
    int64_t sched_switches, slices, counter_values, log_lines;
    bool has_timeline; /* there are tracks, or CPU samples with times */
};

struct summary *summary_run(struct analysis *analysis, const struct query *query);
void summary_free(struct summary *summary);
/* Whether the query's focus and drop leave nothing of a metric that has weight without them. */
bool summary_filters_leave_nothing(struct analysis *analysis, const struct query *query);
/* Its `health` alone. */
findings summary_findings(const struct analysis *analysis);
