#include "ui/search.h"
#include "ui/selection.h"
#include "ui/views/function_grid.h"

enum {
    /* A top-down row starts open when it holds at least one part in this many. */
    OPEN_PARTS = 5,
    MOST_OPENED_AT_ONCE = 100000,
    LEAST_NAME_WIDTH = 28,
};

enum folding {
    NOT_SEEN,
    OPEN,
    CLOSED,
};

struct row {
    node_id node;
    uint32_t depth;
    uint64_t key;
    bool is_open;
};

typedef VECTOR(struct row) tree_rows;

struct outline {
    struct browser *browser;
    tree_rows rows;
    struct list list;
    struct map foldings[2]; /* by path, for top-down and for bottom-up */
    uint64_t tree_version;
    bool is_stale, wants_reveal, is_drawn;
    uint32_t left_depth; /* how far it is scrolled sideways */
};

static struct map *foldings_of(struct outline *outline) {
    return &outline->foldings[outline->browser->selection.is_inverted];
}

static void fold(struct outline *outline, uint64_t key, enum folding folding) {
    map_put(foldings_of(outline), key, folding);
    outline->is_stale = true;
}

/* Once open, a row stays so, however its share of a live capture changes. */
static bool is_open(struct outline *outline, const struct tree *tree, struct row row) {
    enum folding folding = map_get(foldings_of(outline), row.key);
    const struct node *nodes = tree->nodes.items;
    if (folding == NOT_SEEN &&
        (!row.node || (!tree->inversion && nodes[row.node].size >= nodes[0].size / OPEN_PARTS)))
        map_put(foldings_of(outline), row.key, folding = OPEN);
    return folding == OPEN;
}

static void push_children(struct outline *outline, struct row parent, tree_rows *pending) {
    const struct tree *tree = selection_tree(outline->browser);
    vector_u32 children = {0};
    selection_children(outline->browser, parent.node, parent.key, 0, &children);
    while (children.count) {
        node_id child = children.items[--children.count];
        vector_push(pending, (struct row){child, parent.depth + 1,
                                          selection_child_key(parent.key,
                                                              tree->nodes.items[child].function)});
    }
    vector_free(&children);
}

static void build_rows(struct outline *outline) {
    tree_rows pending = {0};
    outline->rows.count = 0;
    vector_push(&pending, (struct row){0});
    while (pending.count) {
        struct row row = pending.items[--pending.count];
        row.is_open = is_open(outline, selection_tree(outline->browser), row);
        vector_push(&outline->rows, row);
        if (row.is_open)
            push_children(outline, row, &pending);
    }
    vector_free(&pending);
    outline->tree_version = outline->browser->tree_version;
    outline->is_stale = false;
}

static void open_callers(struct outline *outline, node_id node) {
    vector_u32 path = {0};
    tree_path(selection_tree(outline->browser), node, &path);
    uint64_t key = 0;
    vector_each (function, &path) {
        fold(outline, key, OPEN);
        key = selection_child_key(key, *function);
    }
    vector_free(&path);
}

static void place_cursor(struct outline *outline, node_id selected) {
    struct list *list = &outline->list;
    if (list->cursor < outline->rows.count && outline->rows.items[list->cursor].node == selected)
        return;
    for (size_t row = 0; row < outline->rows.count; row++) {
        if (outline->rows.items[row].node != selected)
            continue;
        /* When rows arrive above the cursor, they move and it does not. */
        if (!outline->wants_reveal && list->top)
            list->top = row - MIN(row, list->cursor - MIN(list->top, list->cursor));
        list->cursor = row;
    }
}

static void draw_name(struct outline *outline, struct box cell, size_t index, int indent) {
    struct browser *browser = outline->browser;
    struct tree *tree = selection_tree(browser);
    const struct row *row = &outline->rows.items[index];
    enum role ground = list_ground(&outline->list, index);
    tree_expand(tree, row->node);
    const struct node *node = &tree->nodes.items[row->node];
    uint32_t depth = row->depth - MIN(row->depth, outline->left_depth);
    box_take_left(&cell,
                  (int)MIN(depth * indent, (uint32_t)MAX(cell.width - LEAST_NAME_WIDTH / 2, 0)));
    struct box sign = box_take_left(&cell, 2);
    if (row->depth < outline->left_depth && row->is_open)
        canvas_put(browser->canvas, &sign, style_on(ROLE_FAINT, ground),
                   canvas_glyph(browser->canvas, GLYPH_BACK));
    else if (node->child_count)
        canvas_put(browser->canvas, &sign,
                   style_on(row->is_open ? ROLE_FAINT : ROLE_ACCENT, ground),
                   canvas_glyph(browser->canvas, row->is_open ? GLYPH_OPEN : GLYPH_CLOSED));
    function_grid_put_name(browser, cell, ground, tree_function(tree, row->node), node->function);
}

/* Deep rows stay legible: the shallowest row on the screen is drawn at the margin if need be. */
static void scroll_sideways(struct outline *outline, int room, int indent) {
    uint32_t least = UINT32_MAX, most = 0,
             levels = (uint32_t)MAX((room - LEAST_NAME_WIDTH) / indent, 2);
    for (size_t row = outline->list.top; row < list_end(&outline->list); row++) {
        least = MIN(least, outline->rows.items[row].depth);
        most = MAX(most, outline->rows.items[row].depth);
    }
    uint32_t cursor = outline->rows.items[outline->list.cursor].depth;
    outline->left_depth = MAX(MIN(least, most - MIN(most, levels)), cursor - MIN(cursor, levels));
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    struct outline *outline = state;
    struct browser *browser = outline->browser;
    outline->is_drawn = browser_has_tree(browser, box);
    if (!outline->is_drawn)
        return;
    node_id selected = selection_node(browser);
    if (outline->wants_reveal || outline->tree_version != browser->tree_version)
        open_callers(outline, selected);
    if (outline->is_stale || outline->tree_version != browser->tree_version)
        build_rows(outline);
    place_cursor(outline, selected);
    outline->wants_reveal = false;
    bool is_inverted = browser->selection.is_inverted;
    struct function_grid table;
    function_grid_begin(&table, browser, &box, is_inverted ? LEAD_TOTAL_ALONE : LEAD_TOTAL,
                        is_inverted ? "Function, then its callers" : "Function");
    list_place(&outline->list, box, outline->rows.count);
    int indent = box.width >= 120 ? 2 : 1;
    for (size_t row = outline->list.top; row < list_end(&outline->list); row++) {
        struct flat_row weights =
            selection_weights(selection_tree(browser), outline->rows.items[row].node);
        struct box cell = function_grid_put(&table, list_draw_row(&outline->list, canvas, row),
                                            list_ground(&outline->list, row), &weights);
        if (row == outline->list.top)
            scroll_sideways(outline, cell.width, indent);
        draw_name(outline, cell, row, indent);
    }
    selection_describe_node(browser, outline->rows.items[outline->list.cursor].node);
}

static struct row cursor_row(const struct outline *outline) {
    return outline->rows.items[outline->list.cursor];
}

static void move(void *state, enum movement movement) {
    struct outline *outline = state;
    if (!outline->is_drawn)
        return;
    struct row row = cursor_row(outline);
    struct node node = selection_tree(outline->browser)->nodes.items[row.node];
    if (movement == MOVE_LEFT && (!row.is_open || !node.child_count)) {
        selection_set_node(outline->browser, node.parent);
        outline->wants_reveal = true;
        return;
    }
    if (movement == MOVE_LEFT || (movement == MOVE_RIGHT && !row.is_open))
        fold(outline, row.key, movement == MOVE_LEFT ? CLOSED : OPEN);
    else
        list_move(&outline->list,
                  movement == MOVE_RIGHT && node.child_count ? MOVE_DOWN : movement);
    selection_set_node(outline->browser, cursor_row(outline).node);
}

static void toggle(void *state, int which) {
    struct outline *outline = state;
    fold(outline, cursor_row(outline).key, cursor_row(outline).is_open ? CLOSED : OPEN);
}

static void open_or_close(void *state, int which) {
    struct outline *outline = state;
    fold(outline, cursor_row(outline).key, which ? CLOSED : OPEN);
}

static void open_all(void *state, int which) {
    struct outline *outline = state;
    tree_rows pending = {0};
    vector_push(&pending, cursor_row(outline));
    for (size_t opened = 0; pending.count && opened < MOST_OPENED_AT_ONCE; opened++) {
        struct row row = pending.items[--pending.count];
        fold(outline, row.key, OPEN);
        push_children(outline, row, &pending);
    }
    if (pending.count)
        browser_say(outline->browser, ROLE_TEXT, "Opened the first %d rows.", MOST_OPENED_AT_ONCE);
    vector_free(&pending);
}

static void click(void *state, int x, int y) {
    struct outline *outline = state;
    size_t before = outline->list.cursor;
    if (!outline->is_drawn || !list_click(&outline->list, x, y))
        return;
    if (outline->list.cursor == before)
        toggle(outline, 0);
    selection_set_node(outline->browser, cursor_row(outline).node);
}

static void enter(void *state) {
    ((struct outline *)state)->wants_reveal = true;
}

static bool find(void *state, int direction) {
    enter(state);
    return search_find_node(((struct outline *)state)->browser, direction);
}

static void close_view(void *state) {
    struct outline *outline = state;
    vector_free(&outline->rows);
    map_free(&outline->foldings[0]);
    map_free(&outline->foldings[1]);
}

static bool is_drawn(const void *state) {
    return ((const struct outline *)state)->is_drawn;
}

static const struct action actions[] = {
    {"Enter Space", "open or close the row", "open", toggle, is_drawn, "Enter"},
    {"+ -", "open the row; close it", NULL, open_or_close, is_drawn},
    {"*", "open everything below the row", "all", open_all, is_drawn},
    {"i", "invert: bottom-up or top-down", "invert", selection_invert},
    {"o", "order by size or by name", NULL, selection_reorder},
};

const struct view tree_view = {
    .name = "Tree",
    .report = "tree",
    .flags = VIEW_HAS_GRAPH | VIEW_HAS_SUBJECT,
    .actions = {"Tree", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct outline),
    .has_data = browser_has_stacks,
    .enter = enter,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
    .close = close_view,
};
