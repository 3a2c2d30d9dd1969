/* Finished slices added up by name, or by the query's slice key. One that reaches past the range
 * counts with the part inside it. */
#pragma once

#include "analysis/analysis.h"

struct slice_row {
    const char *name;
    int64_t count, self_ns, total_ns, longest_ns;
    int64_t longest_start_ns; /* since the capture's start */
    track_id longest_track;
    process_id longest_group; /* in the timeline */
    uint32_t longest_depth;
};

struct slice_table {
    const char *key;                 /* that the rows go by */
    VECTOR(struct slice_row) rows;   /* by total, falling */
    VECTOR(const char *) other_keys; /* that they could: "subject" if any has one, and arguments */
    int64_t self_ns, unfinished_count;
};

/* When the query has no slice key, `prefers_subject` uses "subject" if the slices have one. */
struct slice_table *slice_table_run(struct analysis *analysis, const struct query *query,
                                    bool prefers_subject, struct error *error);
void slice_table_free(struct slice_table *table);
