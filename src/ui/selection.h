/* The selected function, and the tree on show: top-down or bottom-up, with its siblings in an order
 * that holds still. The browser must have a tree, but for the first two. */
#pragma once

#include "ui/browser.h"

/* A changed query sorts the siblings afresh. */
void selection_note_tree(struct browser *browser, bool is_new_query);
void selection_free(struct browser *browser);

struct tree *selection_tree(struct browser *browser);
/* The selected node of that tree: the same path, else the function's heaviest node, else what is
 * left of the path. */
node_id selection_node(struct browser *browser);
void selection_set_node(struct browser *browser, node_id node);
void selection_set_function(struct browser *browser, function_id function);

/* Selects the function that leads the Top view. */
void selection_set_first_row(struct browser *browser);

/* Names a path from one tree to the next. The root's key is 0. */
uint64_t selection_child_key(uint64_t parent_key, function_id function);
/* Replaces `children` with those of at least `least_size`. */
void selection_children(struct browser *browser, node_id node, uint64_t key, int64_t least_size,
                        vector_u32 *children);

/* Describe a row or a node at the foot of the screen, and make it what the filter keys act on. */
void selection_describe(struct browser *browser, const struct function *function,
                        struct flat_row weights);
void selection_describe_node(struct browser *browser, node_id node);
struct flat_row selection_weights(const struct tree *tree, node_id node);

/* Actions for the views that show the tree. */
void selection_invert(void *state, int which);
void selection_reorder(void *state, int which);
