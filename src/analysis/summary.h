/* What a profile holds, for the header, the pickers, the Health view and `info`. Like a tree, these
 * results may be used on another thread while their analysis lives. Times are since the start. */
#pragma once

#include "analysis/analysis.h"

struct metric_total {
    const char *name, *unit;
    int64_t total; /* under the query's range and tasks, where the metric can serve them */
    bool is_heap, is_level, has_threads, has_time;
};

struct task_total {
    int64_t pid, tid; /* a process's tid is -1 */
    const char *name, *process_name;
    int64_t total; /* of the query's metric in its range, whichever tasks it selects */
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
/* Its `health` alone. */
findings summary_findings(const struct analysis *analysis);

/* The query's metric over the whole capture, for its tasks, in equal steps: a flow as the sum in
 * each step, a level as its highest. Empty for a profile with no time. */
struct graph {
    const char *unit;
    int64_t duration_ns;
    vector_i64 values;
    vector_i64 rss_bytes;         /* of the profiled processes, likewise; empty when not recorded */
    int64_t peak, peak_time_ns;   /* of a level */
    int64_t last, last_rss_bytes; /* of a level, at the end of the query's range */
};

struct graph *graph_run(struct analysis *analysis, const struct query *query, size_t steps);
void graph_free(struct graph *graph);

struct module_row {
    const char *name, *path, *build_id, *symbol_file, *symbol_note;
    enum module_symbols symbols;
    int64_t self, total;
};

struct module_table {
    const char *unit;
    int64_t size;                   /* what shares are of */
    VECTOR(struct module_row) rows; /* by total, falling */
};

struct module_table *modules_run(struct analysis *analysis, const struct query *query,
                                 struct error *error);
void modules_free(struct module_table *table);
