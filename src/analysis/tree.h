/* The answer to a query: weighted call stacks by function. A tree shares nothing with the model but
 * texts that never move, so another thread may use it for as long as its analysis lives. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

/* Equal in every result of one analysis, so a selection is kept as a path of these. */
typedef uint32_t function_id;
typedef uint32_t node_id;

enum function_flags {
    FUNCTION_KERNEL = 1,
    FUNCTION_JAVA = 2,
    FUNCTION_INLINED = 4, /* somewhere, it was inlined */
    FUNCTION_UNNAMED = 8, /* its name is a module and an offset */
    FUNCTION_TASK = 16,   /* not code: a thread or a process */
    FUNCTION_LABELS = 32, /* not code: the labels of the samples below it */
};

/* Function 0 is the root, "all". Texts are never NULL, and are untrusted. */
struct function {
    const char *name, *module, *file;
    uint32_t line; /* the lowest that was seen; under GROUP_LINE, the line itself */
    uint32_t flags;
    function_id whole; /* under GROUP_LINE the function that the line is in, else itself */
};

struct weights {
    int64_t self, total;
};

struct node {
    node_id parent; /* below its own id; the root is node 0 */
    function_id function;
    /* The children are neighbours, in an order that holds still while data arrives. */
    node_id first_child;
    uint32_t child_count;
    int64_t self, total;
    /* Its width in a flame graph, and at the root what shares are of: the sum of the sizes of the
     * self weights below it. In a difference each counts with its larger side. Never 0, but for the
     * root of an empty tree. */
    int64_t size;
};

struct tree {
    const char *metric, *unit;
    bool is_estimate;
    VECTOR(struct function) functions;
    VECTOR(struct node) nodes;
    /* In a difference, one for each node, whose own weights are then the second side. Else empty.
     */
    VECTOR(struct weights) before;
    struct inversion *inversion; /* NULL in a top-down tree */
};

static inline bool tree_is_difference(const struct tree *tree) {
    return tree->before.count > 0;
}

static inline const struct function *tree_function(const struct tree *tree, node_id node) {
    return &tree->functions.items[tree->nodes.items[node].function];
}

/* Zeros outside a difference. */
static inline struct weights tree_before(const struct tree *tree, node_id node) {
    return tree->before.count ? tree->before.items[node] : (struct weights){0};
}

void tree_free(struct tree *tree);

/* The bottom-up tree: under the root the functions that stacks end in, and under each its callers.
 * `source` must outlive it. A node has no children until it is expanded, which moves `nodes`. */
struct tree *tree_invert(const struct tree *source);
/* Does nothing in a top-down tree, or a second time. */
void tree_expand(struct tree *tree, node_id node);

enum tree_order {
    ORDER_ARRIVAL,
    ORDER_NAME,
    ORDER_SIZE, /* falling; in a difference, by the size of the change */
};

/* Expands the node, and appends its children of at least `least_size` to `out`, in order. */
void tree_children(struct tree *tree, node_id node, enum tree_order order, int64_t least_size,
                   vector_u32 *out);
/* Expands the node, and returns its child for the function, or 0. */
node_id tree_child(struct tree *tree, node_id node, function_id function);
/* Replaces `path` with the functions from below the root down to the node. */
void tree_path(const struct tree *tree, node_id node, vector_u32 *path);
/* The deepest node along a path of functions. */
node_id tree_follow(struct tree *tree, const vector_u32 *path);

/* Visits the nodes below the root depth first, with no recursion. Set the first three fields. */
struct tree_walk {
    struct tree *tree;
    enum tree_order order;
    int64_t least_size;
    node_id node;
    size_t depth;        /* 0 for a child of the root */
    bool skips_children; /* set it to leave out what is below this node */
    vector_u32 pending, starts;
};

/* Steps to the next node. At the end it releases the walk and returns false. */
bool tree_walk_next(struct tree_walk *walk);
/* For a walk that is left before its end. */
void tree_walk_free(struct tree_walk *walk);
