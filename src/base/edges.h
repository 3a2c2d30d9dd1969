/* Finds a node of a tree by its parent and its label. The tree is the caller's own array of
 * (parent, label) pairs of uint32_t, with the root first, which only grows. Zeroed is empty.
 *
 * Most stacks end in a chain of new nodes, each right after its parent. Such a node is found there,
 * so it needs no place in the map, and that spares most of the map's cache misses and its size. */
#pragma once

#include "base/map.h"

struct edge_index {
    struct map ids;
    size_t covered_count; /* of the nodes; later ones are indexed when they are first needed */
};

/* Returns 0 when there is no such node. */
static inline uint32_t edges_find(struct edge_index *index, const void *nodes, size_t count,
                                  uint32_t parent, uint32_t label) {
    const uint32_t(*pairs)[2] = nodes;
    if ((size_t)parent + 1 >= count)
        return 0;
    if (pairs[parent + 1][0] == parent && pairs[parent + 1][1] == label)
        return parent + 1;
    for (; index->covered_count < count; index->covered_count++) {
        uint32_t id = (uint32_t)index->covered_count;
        if (id && pairs[id][0] + 1 != id)
            map_put(&index->ids, map_pair(pairs[id][0], pairs[id][1]), id);
    }
    return map_get(&index->ids, map_pair(parent, label));
}

/* The tree may go on being used, and is indexed anew if need be. */
static inline void edges_free(struct edge_index *index) {
    map_free(&index->ids);
    index->covered_count = 0;
}
