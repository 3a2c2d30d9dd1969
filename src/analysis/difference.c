#include "analysis/difference.h"

#include "analysis/prefixes.h"

/* Adds the tree's paths, and puts its scaled self weights in `self`, by prefix. */
static void add_side(struct prefixes *joined, const struct tree *tree, long double scale,
                     vector_i64 *self) {
    prefix_id *places = memory_zeroed(tree->nodes.count, sizeof *places);
    long double exact = 0;
    int64_t rounded = 0;
    for (node_id id = 1; id < tree->nodes.count; id++) {
        const struct node *node = &tree->nodes.items[id];
        places[id] = prefixes_intern(joined, places[node->parent], node->function);
        vector_extend(self, prefixes_count(joined));
        self->items[places[id]] = node->self;
        if (scale == 1)
            continue;
        /* Rounding the running sum keeps the total, however many small weights there are. */
        exact += scale * (long double)node->self;
        int64_t next = round_to_integer((double)exact);
        self->items[places[id]] = wrapping_subtract(next, rounded);
        rounded = next;
    }
    free(places);
}

struct tree *difference_join(const struct tree *before, const struct tree *after,
                             long double scale) {
    struct prefixes joined = {0};
    vector_i64 before_self = {0}, after_self = {0};
    add_side(&joined, after, 1, &after_self);
    add_side(&joined, before, scale, &before_self);
    vector_extend(&before_self, prefixes_count(&joined));
    vector_extend(&after_self, prefixes_count(&joined));
    struct tree *tree = prefixes_to_tree(&joined, after_self.items, before_self.items);
    prefixes_free(&joined);
    vector_free(&before_self);
    vector_free(&after_self);
    return tree;
}
