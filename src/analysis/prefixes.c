#include "analysis/prefixes.h"

static void add_up(struct tree *tree) {
    for (node_id id = (node_id)tree->nodes.count; id--;) {
        struct node *node = &tree->nodes.items[id], *parent = &tree->nodes.items[node->parent];
        node->total = wrapping_add(node->total, node->self);
        node->size =
            saturating_add(node->size, prefixes_size(node->self, tree_before(tree, id).self));
        if (id) {
            parent->total = wrapping_add(parent->total, node->total);
            parent->size = saturating_add(parent->size, node->size);
        }
    }
    for (node_id id = (node_id)tree->before.count; id--;) {
        struct weights *side = &tree->before.items[id];
        struct weights *parent = &tree->before.items[tree->nodes.items[id].parent];
        side->total = wrapping_add(side->total, side->self);
        if (id)
            parent->total = wrapping_add(parent->total, side->total);
    }
}

struct tree *prefixes_to_tree(const struct prefixes *prefixes, const int64_t *self,
                              const int64_t *before) {
    const struct prefix *entries = prefixes->entries.items;
    size_t count = prefixes_count(prefixes), kept = 1;
    /* For each prefix: first how many children it keeps, and then its node. */
    uint32_t *places = memory_zeroed(count, sizeof *places);
    for (size_t id = count; --id;) {
        if (places[id] || self[id] || (before && before[id])) {
            places[entries[id].parent]++;
            kept++;
        }
    }
    struct tree *tree = memory_zeroed(1, sizeof *tree);
    vector_extend(&tree->nodes, kept);
    if (before)
        vector_extend(&tree->before, kept);
    struct node *nodes = tree->nodes.items;
    nodes[0].first_child = 1;
    node_id next_free = 1 + places[0];
    places[0] = 0;
    for (size_t id = 1; id < count; id++) {
        if (!places[id] && !self[id] && !(before && before[id]))
            continue;
        node_id parent = places[entries[id].parent];
        node_id node = nodes[parent].first_child + nodes[parent].child_count++;
        nodes[node] = (struct node){parent, entries[id].function, next_free, .self = self[id]};
        if (before)
            tree->before.items[node].self = before[id];
        next_free += places[id];
        places[id] = node;
    }
    free(places);
    add_up(tree);
    return tree;
}

void prefixes_free(struct prefixes *prefixes) {
    vector_free(&prefixes->entries);
    edges_free(&prefixes->index);
}
