#include "ui/selection.h"

static void drop_inverted(struct browser *browser) {
    if (browser->inverted)
        tree_free(browser->inverted);
    browser->inverted = NULL;
}

static void sort_afresh(struct browser *browser) {
    map_clear(&browser->selection.ranks);
    browser->selection.holds_order = browser_is_live(browser);
    browser->tree_version++;
}

void selection_note_tree(struct browser *browser, bool is_new_query) {
    drop_inverted(browser);
    browser->selection.holds_order |= browser_is_live(browser);
    browser->tree_version++;
    if (is_new_query)
        sort_afresh(browser);
}

void selection_free(struct browser *browser) {
    drop_inverted(browser);
    vector_free(&browser->selection.path);
    map_free(&browser->selection.ranks);
}

struct tree *selection_tree(struct browser *browser) {
    if (browser->selection.is_inverted && !browser->inverted)
        browser->inverted = tree_invert(browser->tree);
    return browser->selection.is_inverted ? browser->inverted : browser->tree;
}

/* A bottom-up tree has only the nodes that have been looked at, so it can be gone over. */
static node_id find_heaviest(struct browser *browser, function_id function) {
    const struct tree *tree = selection_tree(browser);
    if (!tree->inversion)
        return survey_heaviest(browser->survey, function);
    const struct node *nodes = tree->nodes.items;
    node_id heaviest = 0;
    for (node_id node = 1; node < tree->nodes.count; node++)
        if (nodes[node].function == function &&
            (!heaviest || nodes[node].size > nodes[heaviest].size))
            heaviest = node;
    return heaviest;
}

void selection_set_first_row(struct browser *browser) {
    const flat_rows *rows = &browser->survey->rows;
    selection_set_function(browser, rows->count ? rows->items[0].function : 0);
}

node_id selection_node(struct browser *browser) {
    struct selection *selection = &browser->selection;
    struct tree *tree = selection_tree(browser);
    if (!selection->function)
        return 0;
    node_id along = tree_follow(tree, &selection->path);
    if (tree->nodes.items[along].function == selection->function)
        return along;
    node_id heaviest = find_heaviest(browser, selection->function);
    if (heaviest)
        tree_path(tree, heaviest, &selection->path);
    return heaviest ? heaviest : along;
}

void selection_set_node(struct browser *browser, node_id node) {
    struct tree *tree = selection_tree(browser);
    browser->selection.function = tree->nodes.items[node].function;
    tree_path(tree, node, &browser->selection.path);
}

void selection_set_function(struct browser *browser, function_id function) {
    if (function != browser->selection.function)
        browser->selection.path.count = 0;
    browser->selection.function = function;
}

uint64_t selection_child_key(uint64_t parent_key, function_id function) {
    return map_hash(map_hash(parent_key + 1) ^ function);
}

static int compare_ranks(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* During a capture each node keeps the place that its size gave it when it was first seen. */
static void restore_order(struct map *ranks, const struct tree *tree, uint64_t key,
                          vector_u32 *children) {
    VECTOR(uint64_t) ranked = {0};
    vector_each (child, children) {
        uint32_t *rank =
            map_insert(ranks, selection_child_key(key, tree->nodes.items[*child].function));
        *rank = *rank ? *rank : (uint32_t)ranks->count;
        vector_push(&ranked, map_pair(*rank, *child));
    }
    vector_sort(&ranked, compare_ranks);
    for (size_t i = 0; i < ranked.count; i++)
        children->items[i] = (node_id)ranked.items[i];
    vector_free(&ranked);
}

void selection_children(struct browser *browser, node_id node, uint64_t key, int64_t least_size,
                        vector_u32 *children) {
    struct selection *selection = &browser->selection;
    struct tree *tree = selection_tree(browser);
    children->count = 0;
    tree_children(tree, node, selection->is_by_name ? ORDER_NAME : ORDER_SIZE, least_size,
                  children);
    if (selection->holds_order && !selection->is_by_name)
        restore_order(&selection->ranks, tree, key, children);
}

void selection_describe(struct browser *browser, const struct function *function,
                        struct flat_row weights) {
    browser->subject = (struct subject){true, *function, weights};
}

struct flat_row selection_weights(const struct tree *tree, node_id node) {
    const struct node *own = &tree->nodes.items[node];
    return (struct flat_row){own->function, own->self, own->total, tree_before(tree, node)};
}

void selection_describe_node(struct browser *browser, node_id node) {
    const struct tree *tree = selection_tree(browser);
    selection_describe(browser, tree_function(tree, node), selection_weights(tree, node));
}

void selection_invert(void *state, int which) {
    struct browser *browser = *(struct browser **)state;
    browser->selection.is_inverted = !browser->selection.is_inverted;
    browser->selection.path.count = 0;
    sort_afresh(browser);
}

void selection_reorder(void *state, int which) {
    struct browser *browser = *(struct browser **)state;
    struct selection *selection = &browser->selection;
    selection->is_by_name = !selection->is_by_name;
    sort_afresh(browser);
    browser_say(browser, ROLE_TEXT, "Ordered by %s.", selection->is_by_name ? "name" : "size");
}
