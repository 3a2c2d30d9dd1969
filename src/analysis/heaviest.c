#include "analysis/heaviest.h"

/* A node is never lighter than its children, so a heap finds the heaviest from the root down. */
struct frontier {
    const struct tree *tree;
    vector_u32 heap;
};

static bool comes_first(const struct frontier *frontier, size_t a, size_t b) {
    node_id first = frontier->heap.items[a], second = frontier->heap.items[b];
    const struct node *nodes = frontier->tree->nodes.items;
    return nodes[first].size != nodes[second].size ? nodes[first].size > nodes[second].size
                                                   : first < second;
}

static void swap_entries(struct frontier *frontier, size_t a, size_t b) {
    node_id node = frontier->heap.items[a];
    frontier->heap.items[a] = frontier->heap.items[b];
    frontier->heap.items[b] = node;
}

static void frontier_push(struct frontier *frontier, node_id node) {
    vector_push(&frontier->heap, node);
    for (size_t i = frontier->heap.count - 1; i && comes_first(frontier, i, (i - 1) / 2);
         i = (i - 1) / 2)
        swap_entries(frontier, i, (i - 1) / 2);
}

static node_id frontier_pop(struct frontier *frontier) {
    size_t count = --frontier->heap.count;
    swap_entries(frontier, 0, count);
    for (size_t i = 0, child; (child = 2 * i + 1) < count; i = child) {
        child += child + 1 < count && comes_first(frontier, child + 1, child);
        if (!comes_first(frontier, child, i))
            break;
        swap_entries(frontier, i, child);
    }
    return frontier->heap.items[count];
}

int64_t heaviest_choose(struct tree *tree, size_t limit, struct map *chosen) {
    struct frontier frontier = {tree};
    node_id node = 0;
    for (size_t count = 0; count < limit; count++) {
        tree_expand(tree, node);
        for (uint32_t i = 0; i < tree->nodes.items[node].child_count; i++)
            frontier_push(&frontier, tree->nodes.items[node].first_child + i);
        if (!frontier.heap.count)
            break;
        node = frontier_pop(&frontier);
        map_put(chosen, node, 1);
    }
    vector_free(&frontier.heap);
    return tree->nodes.items[node].size;
}
