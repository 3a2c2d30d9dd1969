/* The part of one profile that a query's range, tasks and labels select. */
#pragma once

#include "analysis/query.h"
#include "model/profile.h"

typedef VECTOR(bool) scope_mask;

struct scope {
    int64_t after_ns, until_ns;    /* on the profile's clock */
    scope_mask threads, processes; /* by id; both are empty when every task is selected */
    char *labels;                  /* the wanted ones as lines, or NULL */
    struct map label_verdicts;
    const struct profile *profile;
};

/* `metric` is NULL for the timeline. Fails on a filter that the data cannot serve, or that names
 * nothing in it. Either way the scope is to be freed. */
bool scope_resolve(struct scope *scope, const struct profile *profile, const struct query *query,
                   const struct metric *metric, struct error *error);
void scope_free(struct scope *scope);
/* Whether sums made under `older` still hold under `newer`, which may know more tasks. */
bool scope_continues(const struct scope *older, const struct scope *newer);

bool scope_has_labels(struct scope *scope, string_id labels);
bool scope_metric_has_threads(const struct profile *profile, const struct metric *metric);
bool scope_metric_has_time(const struct metric *metric);

static inline bool scope_has_thread(const struct scope *scope, thread_id thread) {
    return !scope->threads.count || scope->threads.items[thread];
}

static inline bool scope_has_time(const struct scope *scope, int64_t time_ns) {
    return (time_ns > scope->after_ns || scope->after_ns == INT64_MIN) &&
           time_ns <= scope->until_ns;
}

static inline bool scope_has_track(const struct scope *scope, const struct track *track) {
    if (track->thread || !scope->threads.count)
        return scope_has_thread(scope, track->thread);
    return scope->processes.items[track->process];
}

static inline bool scope_has_row(struct scope *scope, const struct samples *samples, size_t row) {
    const struct sample *sample = &samples->rows.items[row];
    return scope_has_time(scope, sample->time_ns) && scope_has_thread(scope, sample->thread) &&
           (!scope->labels || scope_has_labels(scope, samples_labels(samples, row)));
}

/* Moves `*row` past the blocks that lie outside the range, and returns where its block ends. At the
 * table's end that is `*row` itself. */
size_t scope_next_block(const struct scope *scope, const struct samples *samples, size_t *row);

/* The part of a span that is in range, in ns; -1 when they do not meet. */
int64_t scope_overlap(const struct scope *scope, int64_t start_ns, int64_t end_ns);
/* How much of the capture the query's range covers. */
int64_t scope_duration_ns(const struct profile *profile, const struct query *query);
