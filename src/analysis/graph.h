/* What the query selects, over the whole capture, in equal steps: a flow as the sum in each step, a
 * level as its highest. Empty for a profile with no time. Any thread may use the result. */
#pragma once

#include "analysis/analysis.h"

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
