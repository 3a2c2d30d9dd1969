/* One profile of an analysis, with what is cached about it. Only analysis/ includes this. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/shape.h"
#include "analysis/sums.h"

/* Sums by callsite are large, so few are kept. The others are small, and one summary needs many. */
enum {
    LARGE_SUMS_KEPT = 3,
    SUMS_KEPT = 32
};

struct side {
    struct profile *profile;
    struct naming naming;
    struct shape shape;
    struct sums sums[SUMS_KEPT];
    uint64_t uses;
    const atomic_bool *cancel;
};

struct analysis {
    struct functions functions;
    struct side now, before; /* the second has no profile outside a difference */
    struct event_index *event_index;
};

void side_init(struct side *side, struct profile *profile, struct functions *functions);
void side_free(struct side *side);

/* Valid until the next call. Sums by callsite leave focus and drop to whoever places them. */
const struct sums *side_sums(struct side *side, const struct query *query,
                             const struct metric *metric, enum sums_key key, int time_shift,
                             struct error *error);
/* Brings `side->shape` up to date, as the metric needs it. */
bool side_shape(struct side *side, const struct query *query, const struct metric *metric,
                struct error *error);
/* A tree with no names. */
struct tree *side_tree(struct side *side, const struct query *query, const struct metric *metric,
                       struct error *error);
