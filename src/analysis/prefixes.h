/* A tree of functions while it is being built. Prefix 0 is the root, and a parent's id is below its
 * children's. Zeroed is empty. */
#pragma once

#include "analysis/tree.h"
#include "base/edges.h"
#include "base/numbers.h"

typedef uint32_t prefix_id;

struct prefix {
    prefix_id parent;
    function_id function;
};

struct prefixes {
    VECTOR(struct prefix) entries;
    struct edge_index index;
};

static inline size_t prefixes_count(const struct prefixes *prefixes) {
    return MAX(prefixes->entries.count, 1);
}

static inline function_id prefixes_function(const struct prefixes *prefixes, prefix_id id) {
    return id ? prefixes->entries.items[id].function : 0;
}

/* For a prefix that the caller knows to be new, which then costs no look-up. */
static inline prefix_id prefixes_add(struct prefixes *prefixes, prefix_id parent,
                                     function_id function) {
    vector_extend(&prefixes->entries, 1);
    vector_push(&prefixes->entries, (struct prefix){parent, function});
    return (prefix_id)prefixes->entries.count - 1;
}

static inline prefix_id prefixes_intern(struct prefixes *prefixes, prefix_id parent,
                                        function_id function) {
    prefix_id id = edges_find(&prefixes->index, prefixes->entries.items, prefixes->entries.count,
                              parent, function);
    return id ? id : prefixes_add(prefixes, parent, function);
}

/* What a self weight adds to the size of a node. */
static inline int64_t prefixes_size(int64_t weight, int64_t before) {
    return MAX(magnitude(weight), magnitude(before));
}

/* Lays out the prefixes that have weight at or below them. `self` has one weight for each prefix,
 * as has `before` unless it is NULL. The tree has no names yet. */
struct tree *prefixes_to_tree(const struct prefixes *prefixes, const int64_t *self,
                              const int64_t *before);
void prefixes_free(struct prefixes *prefixes);
