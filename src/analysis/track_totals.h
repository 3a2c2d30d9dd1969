/* What each thread and each counter did in a query's range. The caller frees the rows. */
#pragma once

#include "analysis/analysis.h"

struct thread_row {
    int64_t pid, tid;
    const char *name, *process_name;
    int64_t weight; /* of the query's metric */
    int64_t state_ns[STATE_COUNT];
};

typedef VECTOR(struct thread_row) thread_rows;

const char *track_totals_state_name(enum thread_state state);

/* By running time and then by weight, falling. */
bool track_totals_threads(struct analysis *analysis, const struct query *query, thread_rows *rows,
                          struct error *error);

struct counter_row {
    const char *name, *unit, *process_name;
    int64_t pid, cpu; /* -1 for none */
    int64_t count;
    double first, last, least, most, sum;
};

typedef VECTOR(struct counter_row) counter_rows;

bool track_totals_counters(struct analysis *analysis, const struct query *query, counter_rows *rows,
                           struct error *error);
