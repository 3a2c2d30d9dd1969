/* A function between its callers and its callees. */
#include <string.h>

#include "ui/search.h"
#include "ui/selection.h"
#include "ui/views/function_grid.h"

enum part {
    CALLERS,
    MIDDLE,
    CALLEES,
    PART_COUNT,
};

struct study {
    struct neighbours neighbours;
    const char *metric;
};

struct callers {
    struct browser *browser;
    struct request request;
    struct neighbours neighbours; /* on show; they belong to the request's answer */
    struct list lists[PART_COUNT];
    enum part part;
    function_id chosen; /* the row that the cursor keeps to */
    vector_u32 walked;
    bool is_drawn;
};

static void *study_neighbours(const struct tree *tree, const void *function) {
    struct study study = {flat_neighbours(tree, *(const function_id *)function), tree->metric};
    return memory_copy(&study, sizeof study);
}

static void release(void *answer) {
    flat_free_neighbours(&((struct study *)answer)->neighbours);
    free(answer);
}

static function_id middle_of(const struct callers *view) {
    return view->neighbours.function.function;
}

static const struct flat_row *rows_of(const struct callers *view, enum part part, size_t *count) {
    const flat_rows *rows = part == CALLERS ? &view->neighbours.callers : &view->neighbours.callees;
    *count = part == MIDDLE ? 1 : rows->count;
    return part == MIDDLE ? &view->neighbours.function : rows->items;
}

static const struct flat_row *cursor_row(const struct callers *view) {
    return rows_of(view, view->part, &(size_t){0}) + view->lists[view->part].cursor;
}

static void take_study(struct callers *view, const struct study *study) {
    if (study->neighbours.function.function != middle_of(view))
        view->part = MIDDLE;
    view->neighbours = study->neighbours;
    size_t count;
    const struct flat_row *rows = rows_of(view, view->part, &count);
    for (size_t row = 0; row < count; row++)
        if (rows[row].function == view->chosen)
            view->lists[view->part].cursor = row;
    if (!count)
        view->part = MIDDLE;
}

/* Returns false while there are no weights in the tree's unit. */
static bool update(struct callers *view) {
    static const struct question question = {.release = release, .study = study_neighbours};
    struct browser *browser = view->browser;
    if (!browser->selection.function)
        selection_set_first_row(browser);
    function_id middle = browser->selection.function;
    middle = middle < browser->tree->functions.count ? middle : 0;
    if (request_update(browser, &view->request, &question, &middle, sizeof middle))
        take_study(view, view->request.answer);
    const struct study *study = view->request.answer;
    return study && strcmp(study->metric, browser->tree->metric) == 0;
}

static void draw_part(struct callers *view, const struct function_grid *table, struct box box,
                      enum part part) {
    static const char *const titles[] = {"Called by", "Function", "Calls"};
    static const char *const absences[] = {"nothing: stacks start here", "",
                                           "nothing: stacks end here"};
    struct browser *browser = view->browser;
    struct list *list = &view->lists[part];
    size_t count;
    const struct flat_row *rows = rows_of(view, part, &count);
    canvas_rule(browser->canvas, box_take_top(&box, 1), titles[part]);
    list->hides_cursor = part != view->part;
    list_place(list, box, count);
    for (size_t row = list->top; row < list_end(list); row++) {
        enum role ground = list_ground(list, row);
        struct box cell =
            function_grid_put(table, list_draw_row(list, browser->canvas, row), ground, &rows[row]);
        function_grid_put_name(browser, cell, ground,
                               &browser->tree->functions.items[rows[row].function],
                               rows[row].function);
    }
    struct box line = box_inset(box, 2, 0);
    bool is_absent = middle_of(view) && !view->neighbours.has_function;
    if (!count)
        canvas_put(browser->canvas, &line, ROLE_FAINT,
                   is_absent ? "unknown: no stack of this metric and these filters has it"
                             : absences[part]);
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    struct callers *view = state;
    struct browser *browser = view->browser;
    view->is_drawn = browser_has_tree(browser, box);
    if (view->is_drawn && !update(view)) {
        view->is_drawn = false;
        canvas_notice(canvas, box, ROLE_FAINT, "Reading...");
    }
    if (!view->is_drawn)
        return;
    struct function_grid table;
    function_grid_begin(&table, browser, &box, LEAD_TOTAL, "Function");
    /* Each side gets half of the rows, and whatever the other does not need. */
    size_t rows = (size_t)MAX(box.height - 4, 2), callees = MAX(view->neighbours.callees.count, 1);
    size_t callers = MIN(MAX(view->neighbours.callers.count, 1), rows - MIN(callees, rows / 2));
    draw_part(view, &table, box_take_top(&box, (int)callers + 1), CALLERS);
    draw_part(view, &table, box_take_top(&box, 2), MIDDLE);
    draw_part(view, &table, box, CALLEES);
    const struct flat_row *row = cursor_row(view);
    selection_describe(browser, &browser->tree->functions.items[row->function], *row);
}

static void walk_to(struct callers *view, function_id function) {
    if (function == view->browser->selection.function)
        return;
    vector_push(&view->walked, view->browser->selection.function);
    selection_set_function(view->browser, function);
}

static void step_across(struct callers *view, int direction) {
    int part = (int)view->part + direction;
    if (part < 0 || part >= PART_COUNT || !view->lists[part].count)
        return;
    view->part = (enum part)part;
    list_move(&view->lists[part], direction > 0 ? MOVE_FIRST : MOVE_LAST);
}

static void move(void *state, enum movement movement) {
    struct callers *view = state;
    struct list *list = &view->lists[view->part];
    if (!view->is_drawn)
        return;
    if (movement == MOVE_LEFT || movement == MOVE_RIGHT) {
        size_t count;
        const struct flat_row *rows =
            rows_of(view, movement == MOVE_LEFT ? CALLERS : CALLEES, &count);
        size_t row = count > 1 && rows[0].function == middle_of(view);
        if (count)
            walk_to(view, rows[row].function);
    } else if (movement == MOVE_UP && list->cursor == 0) {
        step_across(view, -1);
    } else if (movement == MOVE_DOWN && list->cursor + 1 == list->count) {
        step_across(view, 1);
    } else {
        list_move(list, movement);
    }
    view->chosen = cursor_row(view)->function;
}

static void walk(void *state, int which) {
    walk_to(state, cursor_row(state)->function);
}

static void walk_back(void *state, int which) {
    struct callers *view = state;
    selection_set_function(view->browser, view->walked.items[--view->walked.count]);
}

static void click(void *state, int x, int y) {
    struct callers *view = state;
    for (enum part part = 0; view->is_drawn && part < PART_COUNT; part++) {
        size_t before = view->lists[part].cursor;
        if (!list_click(&view->lists[part], x, y))
            continue;
        if (part == view->part && before == view->lists[part].cursor)
            walk(view, 0);
        view->part = part;
        view->chosen = cursor_row(view)->function;
    }
}

static bool find(void *state, int direction) {
    struct callers *view = state;
    function_id before = view->browser->selection.function;
    if (!search_find_node(view->browser, direction))
        return false;
    if (before != view->browser->selection.function)
        vector_push(&view->walked, before);
    return true;
}

static void enter(void *state) {
    ((struct callers *)state)->walked.count = 0;
}

static void close_view(void *state) {
    vector_free(&((struct callers *)state)->walked);
}

static void list_options(void *state, vector_text *words) {
    struct callers *view = state;
    if (!view->is_drawn || !middle_of(view))
        return;
    vector_push(words, memory_text("--function"));
    vector_push(words,
                pattern_for_literal(view->browser->tree->functions.items[middle_of(view)].name));
}

static bool is_drawn(const void *state) {
    return ((const struct callers *)state)->is_drawn;
}

static bool has_walked(const void *state) {
    return ((const struct callers *)state)->walked.count;
}

static void walk_to_heaviest(void *state, int which) {
    move(state, which ? MOVE_RIGHT : MOVE_LEFT);
}

static const struct action actions[] = {
    {"Enter", "walk to the selected caller or callee", "walk", walk, is_drawn},
    {"Esc Backspace", "walk back", "back", walk_back, has_walked, "Esc"},
    {"h l", "walk to the heaviest caller or callee", "caller, callee", walk_to_heaviest},
};

const struct view callers_view = {
    .name = "Callers",
    .report = "callers",
    .flags = VIEW_HAS_GRAPH | VIEW_HAS_SUBJECT | VIEW_NEEDS_SUBJECT,
    .actions = {"Callers", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct callers),
    .has_data = browser_has_stacks,
    .enter = enter,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
    .list_options = list_options,
    .close = close_view,
};
