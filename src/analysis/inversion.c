#include "analysis/inversion.h"

#include "analysis/prefixes.h"
#include "analysis/tree.h"
#include "base/numbers.h"

/* A stack of the source tree, being read from its leaf towards the root. */
struct climber {
    node_id leaf, next;
};

struct range {
    uint32_t start, count;
};

/* A node owns a range of the climbers, and expanding it divides that range among its children, so
 * the whole bottom-up tree never needs more than one climber for each stack. */
struct inversion {
    const struct tree *source;
    VECTOR(struct climber) climbers;
    VECTOR(struct range) unexpanded; /* by node; empty once it is expanded */
    node_id *child_by_function;      /* all 0 between expansions */
};

void inversion_free(struct inversion *inversion) {
    if (!inversion)
        return;
    vector_free(&inversion->climbers);
    vector_free(&inversion->unexpanded);
    free(inversion->child_by_function);
    free(inversion);
}

struct tree *tree_invert(const struct tree *source) {
    struct tree *tree = memory_zeroed(1, sizeof *tree);
    *tree = (struct tree){source->metric, source->unit, source->is_estimate};
    vector_copy(&tree->functions, &source->functions);
    const struct node *root = source->nodes.items;
    vector_push(&tree->nodes, (struct node){.total = root->total, .size = root->size});
    if (tree_is_difference(source))
        vector_push(&tree->before, source->before.items[0]);

    struct inversion *inversion = tree->inversion = memory_zeroed(1, sizeof *inversion);
    inversion->source = source;
    inversion->child_by_function = memory_zeroed(source->functions.count, sizeof(node_id));
    for (node_id node = 1; node < source->nodes.count; node++)
        if (source->nodes.items[node].self || tree_before(source, node).self)
            vector_push(&inversion->climbers, (struct climber){node, node});
    vector_push(&inversion->unexpanded, (struct range){0, (uint32_t)inversion->climbers.count});
    tree_expand(tree, 0);
    return tree;
}

static node_id child_for(struct tree *tree, node_id parent, function_id function) {
    node_id *child = &tree->inversion->child_by_function[function];
    if (!*child) {
        *child = (node_id)tree->nodes.count;
        vector_push(&tree->nodes, (struct node){.parent = parent, .function = function});
        vector_extend(&tree->inversion->unexpanded, tree->nodes.count);
        if (tree_is_difference(tree))
            vector_extend(&tree->before, tree->nodes.count);
    }
    return *child;
}

static void add_stack(struct tree *tree, node_id node, node_id leaf, bool ends_here) {
    const struct tree *source = tree->inversion->source;
    int64_t weight = source->nodes.items[leaf].self, before = tree_before(source, leaf).self;
    struct node *entry = &tree->nodes.items[node];
    entry->total = wrapping_add(entry->total, weight);
    entry->self = wrapping_add(entry->self, ends_here ? weight : 0);
    entry->size = saturating_add(entry->size, prefixes_size(weight, before));
    if (tree_is_difference(tree)) {
        struct weights *side = &tree->before.items[node];
        side->total = wrapping_add(side->total, before);
        side->self = wrapping_add(side->self, ends_here ? before : 0);
    }
}

void tree_expand(struct tree *tree, node_id node) {
    struct inversion *inversion = tree->inversion;
    if (!inversion || !inversion->unexpanded.items[node].count)
        return;
    const struct node *source = inversion->source->nodes.items;
    struct range range = inversion->unexpanded.items[node];
    inversion->unexpanded.items[node].count = 0;
    struct climber *climbers =
        memory_copy(inversion->climbers.items + range.start, range.count * sizeof *climbers);

    node_id first_child = (node_id)tree->nodes.count;
    for (uint32_t i = 0; i < range.count; i++) {
        const struct node *next = &source[climbers[i].next];
        node_id child = child_for(tree, node, next->function);
        add_stack(tree, child, climbers[i].leaf, !next->parent);
        inversion->unexpanded.items[child].count += next->parent != 0;
    }
    uint32_t start = range.start;
    for (node_id child = first_child; child < tree->nodes.count; child++) {
        struct range *share = &inversion->unexpanded.items[child];
        uint32_t count = share->count;
        *share = (struct range){start, 0};
        start += count;
    }
    for (uint32_t i = 0; i < range.count; i++) {
        const struct node *next = &source[climbers[i].next];
        struct range *share =
            &inversion->unexpanded.items[inversion->child_by_function[next->function]];
        if (next->parent)
            inversion->climbers.items[share->start + share->count++] =
                (struct climber){climbers[i].leaf, next->parent};
    }
    for (node_id child = first_child; child < tree->nodes.count; child++)
        inversion->child_by_function[tree->nodes.items[child].function] = 0;
    tree->nodes.items[node].first_child = first_child;
    tree->nodes.items[node].child_count = (uint32_t)tree->nodes.count - first_child;
    free(climbers);
}
