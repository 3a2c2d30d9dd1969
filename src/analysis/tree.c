#include "analysis/tree.h"

#include <string.h>

#include "analysis/inversion.h"
#include "base/numbers.h"

void tree_free(struct tree *tree) {
    if (!tree)
        return;
    inversion_free(tree->inversion);
    vector_free(&tree->functions);
    vector_free(&tree->nodes);
    vector_free(&tree->before);
    free(tree);
}

static int compare_names(const void *first, const void *second, void *tree) {
    node_id a = *(const node_id *)first, b = *(const node_id *)second;
    int order = strcmp(tree_function(tree, a)->name, tree_function(tree, b)->name);
    return order ? order : strcmp(tree_function(tree, a)->module, tree_function(tree, b)->module);
}

static int64_t change_size(const struct tree *tree, node_id node) {
    return magnitude(
        wrapping_subtract(tree->nodes.items[node].total, tree_before(tree, node).total));
}

static int compare_sizes(const void *first, const void *second, void *context) {
    const struct tree *tree = context;
    node_id a = *(const node_id *)first, b = *(const node_id *)second;
    int order = tree_is_difference(tree) ? COMPARE(change_size(tree, b), change_size(tree, a)) : 0;
    order = order ? order : COMPARE(tree->nodes.items[b].size, tree->nodes.items[a].size);
    return order ? order : compare_names(first, second, context);
}

void tree_children(struct tree *tree, node_id node, enum tree_order order, int64_t least_size,
                   vector_u32 *out) {
    tree_expand(tree, node);
    const struct node *parent = &tree->nodes.items[node];
    size_t start = out->count;
    for (node_id child = parent->first_child; child < parent->first_child + parent->child_count;
         child++)
        if (tree->nodes.items[child].size >= least_size)
            vector_push(out, child);
    if (order != ORDER_ARRIVAL && out->count > start + 1)
        qsort_r(out->items + start, out->count - start, sizeof(node_id),
                order == ORDER_NAME ? compare_names : compare_sizes, tree);
}

node_id tree_child(struct tree *tree, node_id node, function_id function) {
    tree_expand(tree, node);
    const struct node *parent = &tree->nodes.items[node];
    for (node_id child = parent->first_child; child < parent->first_child + parent->child_count;
         child++)
        if (tree->nodes.items[child].function == function)
            return child;
    return 0;
}

static void reverse(vector_u32 *ids, size_t start) {
    for (size_t low = start, high = ids->count; low + 1 < high; low++, high--) {
        uint32_t id = ids->items[low];
        ids->items[low] = ids->items[high - 1];
        ids->items[high - 1] = id;
    }
}

void tree_path(const struct tree *tree, node_id node, vector_u32 *path) {
    path->count = 0;
    for (; node; node = tree->nodes.items[node].parent)
        vector_push(path, tree->nodes.items[node].function);
    reverse(path, 0);
}

node_id tree_follow(struct tree *tree, const vector_u32 *path) {
    node_id node = 0;
    vector_each (function, path) {
        node_id child = tree_child(tree, node, *function);
        if (!child)
            break;
        node = child;
    }
    return node;
}

/* `pending` holds the siblings still to visit at each depth, from that depth's entry in `starts`.
 */
bool tree_walk_next(struct tree_walk *walk) {
    vector_push(&walk->starts, (uint32_t)walk->pending.count);
    if (!walk->skips_children)
        tree_children(walk->tree, walk->node, walk->order, walk->least_size, &walk->pending);
    walk->skips_children = false;
    reverse(&walk->pending, vector_last(&walk->starts));
    if (!walk->pending.count) {
        tree_walk_free(walk);
        return false;
    }
    while (vector_last(&walk->starts) == walk->pending.count)
        walk->starts.count--;
    walk->node = walk->pending.items[--walk->pending.count];
    walk->depth = walk->starts.count - 1;
    return true;
}

void tree_walk_free(struct tree_walk *walk) {
    vector_free(&walk->pending);
    vector_free(&walk->starts);
}
