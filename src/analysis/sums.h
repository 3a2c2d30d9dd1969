/* A metric added up within a scope. Asked the same again, it adds only the rows that are new. */
#pragma once

#include <stdatomic.h>

#include "analysis/scope.h"
#include "analysis/shape.h"
#include "base/numbers.h"

enum sums_key {
    SUMS_BY_CALLSITE,
    SUMS_BY_THREAD,
    SUMS_BY_BOTH,
    SUMS_BY_LABELS, /* and by callsite */
    SUMS_BY_TIME,   /* by the time shifted right by `time_shift` */
};

static inline bool sums_key_has_callsite(enum sums_key key) {
    return key != SUMS_BY_THREAD && key != SUMS_BY_TIME;
}

struct keyed_sum {
    uint64_t key; /* map_pair(thread or labels, callsite), or the shifted time */

    int64_t sum;
};

struct sums_question {
    struct metric metric;
    enum sums_key key;
    int time_shift;
    string_id slice_key;
    /* When set, only the stacks that it keeps count. It must know every callsite in the scope. */
    const struct shape *shape;
    uint64_t shape_generation;
};

/* Zeroed is empty. */
struct sums {
    struct sums_question question;
    struct scope scope;
    uint64_t progress; /* the rows that are in it; for slices, a stamp of the timeline */
    vector_i64 dense;  /* by callsite or by thread */
    VECTOR(struct keyed_sum) keyed; /* otherwise */
    struct map keyed_ids;
    uint64_t last_use;
};

/* Whether sums_update() would carry on from what is there. */
bool sums_answer(const struct sums *sums, const struct sums_question *question,
                 const struct scope *scope);
/* Takes the scope. Returns false when it was cancelled; `cancel` may be NULL. */
bool sums_update(struct sums *sums, struct profile *profile, const struct sums_question *question,
                 struct scope *scope, const atomic_bool *cancel);
void sums_free(struct sums *sums);
