#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "ui/search.h"
#include "ui/selection.h"
#include "ui/views/colours.h"
#include "ui/views/flame_layout.h"

enum {
    /* A frame that was sought is zoomed to until it is about this wide. */
    REVEALED_WIDTH = 4,
    ROWS_OF_CONTEXT = 2,
};

struct flame {
    struct browser *browser;
    struct flame_layout layout;
    struct box box;
    vector_u32 zoom_path;
    vector_u32 trail; /* where the cursor came up from, so that it goes down the same way */
    bool was_inverted, wants_reveal, is_drawn;
    node_id zoom;
    size_t top, cursor_row;
    struct flame_cell cursor;
};

static size_t depth_of(const struct tree *tree, node_id node) {
    size_t depth = 0;
    for (; node; node = tree->nodes.items[node].parent)
        depth++;
    return depth;
}

/* A parent's id is below its children's, so the climb can stop early. */
static bool is_within(const struct tree *tree, node_id node, node_id ancestor) {
    while (node > ancestor)
        node = tree->nodes.items[node].parent;
    return node == ancestor;
}

/* Zooms out until the node is inside, then in until it is wide enough to see. */
static void reveal(struct flame *flame, const struct tree *tree, node_id node) {
    const struct node *nodes = tree->nodes.items;
    node_id zoom = flame->zoom;
    if (is_within(tree, zoom, node))
        return;
    while (!is_within(tree, node, zoom))
        zoom = nodes[zoom].parent;
    double cells = (double)nodes[node].size * flame->box.width;
    if (cells < (double)nodes[zoom].size) {
        zoom = node;
        while (zoom && cells >= REVEALED_WIDTH * (double)nodes[nodes[zoom].parent].size)
            zoom = nodes[zoom].parent;
    }
    flame->zoom = zoom;
    tree_path(tree, zoom, &flame->zoom_path);
}

/* A selected node that has no cell is stood in for by the nearest caller that has one. */
static void place_cursor(struct flame *flame, const struct tree *tree, node_id node, size_t row) {
    for (;; node = tree->nodes.items[node].parent, row--) {
        if (row >= flame_layout_rows(&flame->layout))
            continue;
        flame_layout_each (cell, &flame->layout, row) {
            if (cell->node == node && !cell->is_rest) {
                flame->cursor = *cell;
                flame->cursor_row = row;
                return;
            }
        }
    }
}

static void lay_out(struct flame *flame) {
    struct browser *browser = flame->browser;
    struct tree *tree = selection_tree(browser);
    if (flame->was_inverted != browser->selection.is_inverted) {
        flame->was_inverted = browser->selection.is_inverted;
        flame->zoom_path.count = flame->trail.count = flame->top = 0;
    }
    node_id selected = selection_node(browser);
    flame->zoom = tree_follow(tree, &flame->zoom_path);
    if (flame->wants_reveal)
        reveal(flame, tree, selected);
    flame->wants_reveal = false;
    size_t depth = depth_of(tree, selected), height = (size_t)MAX(flame->box.height, 1);
    flame_layout_build(&flame->layout, browser, flame->zoom, flame->box.width,
                       MAX(depth, flame->top) + height + 1);
    place_cursor(flame, tree, selected, depth);
    size_t rows = flame_layout_rows(&flame->layout),
           context = MIN(ROWS_OF_CONTEXT, (height - 1) / 2);
    flame->top = MIN(flame->top, flame->cursor_row - MIN(flame->cursor_row, context));
    if (flame->cursor_row + context >= flame->top + height)
        flame->top = flame->cursor_row + context + 1 - height;
    flame->top = MIN(flame->top, rows - MIN(rows, height));
}

static int64_t change_of(const struct tree *tree, node_id node) {
    return wrapping_subtract(tree->nodes.items[node].total, tree_before(tree, node).total);
}

static bool shows_change(const struct flame *flame) {
    return tree_is_difference(flame->browser->tree) || browser_is_signed(flame->browser);
}

static style look_of(const struct flame *flame, const struct tree *tree, node_id node) {
    const struct node *own = &tree->nodes.items[node];
    if (node == flame->cursor.node)
        return ROLE_FLAME_CURSOR;
    if (search_has_function(flame->browser, own->function))
        return ROLE_FLAME_MATCH;
    if (!node || node < flame->zoom)
        return ROLE_FLAME_OUTSIDE;
    if (shows_change(flame) || own->total < 0)
        return colours_for_change(change_of(tree, node), own->size);
    return colours_for_function(tree_function(tree, node));
}

static void draw_cell(const struct flame *flame, struct canvas *canvas, struct box line,
                      const struct flame_cell *cell) {
    const struct tree *tree = selection_tree(flame->browser);
    struct box place = {line.x + cell->x, line.y, cell->width, 1};
    if (cell->is_rest) {
        canvas_repeat(canvas, place, ROLE_BORDER, canvas_glyph(canvas, GLYPH_LIGHT));
        return;
    }
    style look = look_of(flame, tree, cell->node);
    place = canvas_block(canvas, place, look, tree_function(tree, cell->node)->name);
    struct quantity figure =
        shows_change(flame)
            ? units_format_change(change_of(tree, cell->node), tree->unit)
            : units_format_share(tree->nodes.items[cell->node].total, tree->nodes.items[0].size);
    box_take_right(&place, 1);
    if (place.width >= text_width(figure.text) + 2)
        canvas_put_right(canvas, &place, look, figure.text);
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    struct flame *flame = state;
    flame->box = box;
    flame->is_drawn = browser_has_tree(flame->browser, box);
    if (!flame->is_drawn)
        return;
    lay_out(flame);
    size_t rows = flame_layout_rows(&flame->layout),
           end = MIN(rows, flame->top + (size_t)box.height);
    for (size_t row = flame->top; row < end; row++)
        flame_layout_each (cell, &flame->layout, row)
            draw_cell(flame, canvas, box_row(box, (int)(row - flame->top)), cell);
    struct box first = box_row(box, 0), last = box_row(box, box.height - 1);
    if (flame->top)
        canvas_put_right(canvas, &first, ROLE_KEY, canvas_glyph(canvas, GLYPH_UP));
    if (rows > end)
        canvas_put_right(canvas, &last, ROLE_KEY, canvas_glyph(canvas, GLYPH_DOWN));
    selection_describe_node(flame->browser, flame->cursor.node);
}

static void go_up(struct flame *flame, size_t rows) {
    const struct tree *tree = selection_tree(flame->browser);
    node_id node = flame->cursor.node;
    if (!is_within(tree, tree_follow(selection_tree(flame->browser), &flame->trail), node))
        tree_path(tree, node, &flame->trail);
    for (; rows && node; rows--)
        node = tree->nodes.items[node].parent;
    selection_set_node(flame->browser, node);
}

static void go_down(struct flame *flame, size_t rows) {
    struct tree *tree = selection_tree(flame->browser);
    node_id node = flame->cursor.node, trail_end = tree_follow(tree, &flame->trail);
    size_t last = flame->cursor_row + rows;
    flame_layout_build(&flame->layout, flame->browser, flame->zoom, flame->box.width, last + 1);
    for (size_t row = flame->cursor_row + 1; row <= last && row < flame_layout_rows(&flame->layout);
         row++) {
        node_id best = 0;
        flame_layout_each (cell, &flame->layout, row) {
            if (cell->is_rest || tree->nodes.items[cell->node].parent != node)
                continue;
            bool is_on_trail =
                row <= flame->trail.count && trail_end >= cell->node &&
                flame->trail.items[row - 1] == tree->nodes.items[cell->node].function;
            if (!best || is_on_trail ||
                tree->nodes.items[cell->node].size > tree->nodes.items[best].size)
                best = cell->node;
            if (is_on_trail)
                break;
        }
        if (!best)
            break;
        node = best;
    }
    selection_set_node(flame->browser, node);
}

static void go_sideways(struct flame *flame, int direction) {
    const struct flame_cell *nearest = NULL;
    flame_layout_each (cell, &flame->layout, flame->cursor_row)
        if (!cell->is_rest && (cell->x - flame->cursor.x) * direction > 0 &&
            (!nearest || direction < 0))
            nearest = cell;
    if (nearest)
        selection_set_node(flame->browser, nearest->node);
}

static void move(void *state, enum movement movement) {
    struct flame *flame = state;
    size_t page = (size_t)MAX(flame->box.height - 1, 1);
    if (!flame->is_drawn)
        return;
    if (movement == MOVE_LEFT || movement == MOVE_RIGHT)
        go_sideways(flame, movement == MOVE_LEFT ? -1 : 1);
    else if (movement == MOVE_UP || movement == MOVE_PAGE_UP || movement == MOVE_FIRST)
        go_up(flame, movement == MOVE_UP ? 1 : movement == MOVE_FIRST ? UINT32_MAX : page);
    else
        go_down(flame, movement == MOVE_DOWN ? 1 : movement == MOVE_LAST ? UINT32_MAX : page);
}

static bool is_drawn(const void *state) {
    return ((const struct flame *)state)->is_drawn;
}

static bool is_zoomed(const void *state) {
    return is_drawn(state) && ((const struct flame *)state)->zoom;
}

static void zoom_in(void *state, int which) {
    struct flame *flame = state;
    tree_path(selection_tree(flame->browser), flame->cursor.node, &flame->zoom_path);
    flame->top = flame->cursor_row;
}

static void zoom_out(void *state, int which) {
    struct flame *flame = state;
    flame->zoom_path.count = flame->top = 0;
}

/* Callers of the same width would make the key seem to do nothing. */
static void zoom_to_caller(void *state, int which) {
    struct flame *flame = state;
    const struct tree *tree = selection_tree(flame->browser);
    node_id node = flame->zoom;
    while (node && tree->nodes.items[node].size == tree->nodes.items[flame->zoom].size)
        node = tree->nodes.items[node].parent;
    tree_path(tree, node, &flame->zoom_path);
}

static void click(void *state, int x, int y) {
    struct flame *flame = state;
    size_t row = flame->top + (size_t)(y - flame->box.y);
    if (!flame->is_drawn || !box_contains(flame->box, x, y) ||
        row >= flame_layout_rows(&flame->layout))
        return;
    flame_layout_each (cell, &flame->layout, row) {
        if (x - flame->box.x < cell->x || x - flame->box.x >= cell->x + cell->width)
            continue;
        if (cell->node == flame->cursor.node)
            zoom_in(flame, 0);
        selection_set_node(flame->browser, cell->node);
    }
}

static void enter(void *state) {
    ((struct flame *)state)->wants_reveal = true;
}

static bool find(void *state, int direction) {
    struct flame *flame = state;
    flame->wants_reveal = true;
    return search_find_node(flame->browser, direction);
}

static void close_view(void *state) {
    struct flame *flame = state;
    flame_layout_free(&flame->layout);
    vector_free(&flame->zoom_path);
    vector_free(&flame->trail);
}

static const struct action actions[] = {
    {"Enter", "zoom to the selected frame", "zoom", zoom_in, is_drawn},
    {"Esc", "zoom all the way out", "out", zoom_out, is_zoomed},
    {"Backspace", "zoom out to the next wider caller", NULL, zoom_to_caller, is_zoomed},
    {"i", "invert: bottom-up or top-down", "invert", selection_invert},
    {"o", "order by size or by name", NULL, selection_reorder},
};

const struct view flame_view = {
    .name = "Flame",
    .report = "flame",
    .flags = VIEW_HAS_GRAPH | VIEW_HAS_SUBJECT,
    .actions = {"Flame", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct flame),
    .has_data = browser_has_stacks,
    .enter = enter,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
    .close = close_view,
};
