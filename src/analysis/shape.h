/* Where each callsite lands in the tree of functions, under a query's grouping, filters and folds.
 * It is extended as callsites arrive, and built anew when those or the names change. */
#pragma once

#include <stdatomic.h>

#include "analysis/naming.h"
#include "analysis/prefixes.h"
#include "analysis/query.h"
#include "base/pattern.h"

struct placement {
    prefix_id prefix;
    prefix_id charged; /* the same, less the allocator's frames at its end */
    uint32_t marks;    /* what the stack holds: a bit for each filter that matched, and others */
};

struct step {
    function_id function;
    uint32_t marks;
};

struct frame_steps {
    uint32_t first, count_plus_one; /* 0 until the frame is met */
};

struct shape {
    char *key;
    uint64_t names_version;
    uint64_t generation; /* rises when it is built anew */
    struct query query;
    struct pattern *patterns[MOST_FILTERS];
    uint32_t marks_by_kind[FILTER_FOLD_LIBRARY + 1];
    struct prefixes prefixes;
    VECTOR(struct placement) placements; /* by callsite */
    VECTOR(bool) is_kept; /* likewise; apart, so that it stays in the cache while rows are sifted */
    VECTOR(struct frame_steps) frames;
    VECTOR(struct step) steps;
    vector_u32 function_marks;
    /* Until two frames share a function or a frame is folded away, each callsite has a prefix of
     * its own. */
    bool can_merge;
    VECTOR(bool) is_reached; /* by function */
};

/* Zeroed is empty. `cancel` may be NULL. */
bool shape_update(struct shape *shape, struct naming *naming, const struct query *query,
                  const atomic_bool *cancel, struct error *error);
void shape_free(struct shape *shape);

/* Whether the callsite passes every focus and drop. */
static inline bool shape_keeps(const struct shape *shape, callsite_id callsite) {
    return shape->is_kept.items[callsite];
}

/* The prefix that takes the callsite's weight, or 0 when the filters leave it out. */
prefix_id shape_place(struct shape *shape, struct naming *naming, callsite_id callsite);
