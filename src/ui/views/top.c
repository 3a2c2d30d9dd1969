#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "ui/actions/actions.h"
#include "ui/search.h"
#include "ui/selection.h"
#include "ui/views/function_grid.h"

struct top {
    struct browser *browser;
    flat_rows rows;
    struct list list;
    struct request calls;
    const struct tree *names; /* the tree whose functions name the rows */
    uint64_t tree_version;
    bool is_by_total;
};

static void *answer_calls(struct session *session, const struct query *query, const void *details,
                          struct error *error) {
    struct query calls = *query;
    calls.metric = "calls";
    return analysis_tree(session_analysis(session), &calls, error);
}

static void release_tree(void *tree) {
    tree_free(tree);
}

/* Only a gmon.out has both, and its users know gprof's columns. */
static const struct tree *update_calls(struct top *top) {
    static const struct question question = {answer_calls, release_tree};
    struct browser *browser = top->browser;
    if (!browser_metric(browser, "calls") || tree_is_difference(browser->tree) ||
        strcmp(browser->tree->metric, "cpu-time") != 0)
        return NULL;
    if (request_update(browser, &top->calls, &question, NULL, 0))
        top->tree_version = 0;
    const struct tree *calls = top->calls.answer;
    return calls && calls->functions.count >= browser->tree->functions.count ? calls : NULL;
}

static void update_rows(struct top *top) {
    struct browser *browser = top->browser;
    const struct tree *calls = update_calls(top);
    top->names = calls ? calls : browser->tree;
    if (top->tree_version == browser->tree_version)
        return;
    top->tree_version = browser->tree_version;
    top->rows.count = 0;
    vector_each (row, &browser->survey->rows)
        vector_push(&top->rows, *row);
    if (calls)
        flat_add_calls(&top->rows, calls);
    if (top->is_by_total)
        flat_sort_by_total(&top->rows, top->names);
    for (size_t row = 0; row < top->rows.count; row++)
        if (top->rows.items[row].function == browser->selection.function)
            top->list.cursor = row;
}

static void put_name(struct top *top, struct box cell, size_t row) {
    function_id function = top->rows.items[row].function;
    function_grid_put_name(top->browser, cell, list_ground(&top->list, row),
                           &top->names->functions.items[function], function);
}

static void draw_weights(struct top *top, struct canvas *canvas, struct box box) {
    struct function_grid table;
    function_grid_begin(&table, top->browser, &box, top->is_by_total ? LEAD_TOTAL : LEAD_SELF,
                        "Function");
    list_place(&top->list, box, top->rows.count);
    for (size_t row = top->list.top; row < list_end(&top->list); row++)
        put_name(top,
                 function_grid_put(&table, list_draw_row(&top->list, canvas, row),
                                   list_ground(&top->list, row), &top->rows.items[row]),
                 row);
}

static struct quantity seconds(double time_ns) {
    struct quantity figure;
    snprintf(figure.text, sizeof figure.text, "%.2f", time_ns / NS_PER_SECOND);
    return figure;
}

static struct quantity per_call(int64_t time_ns, int64_t calls) {
    return calls > 0 ? units_format(time_ns / calls, "ns") : (struct quantity){""};
}

static void draw_calls(struct top *top, struct canvas *canvas, struct box box) {
    static const struct grid_column columns[] = {
        {"% time", 6, true}, {"Cumul. s", 8, true, 60},  {"Self s", 6, true},
        {"Calls", 11, true}, {"Self/call", 9, true, 76}, {"Total/call", 10, true, 76},
        {"Function"},
    };
    struct grid grid = grid_begin(canvas, &box, columns, COUNT_OF(columns));
    list_place(&top->list, box, top->rows.count);
    double cumulative_ns = 0;
    for (size_t index = 0; index < list_end(&top->list); index++) {
        const struct flat_row *row = &top->rows.items[index];
        cumulative_ns += (double)row->self;
        if (index < top->list.top)
            continue;
        const struct quantity figures[] = {
            units_format_share(row->self, top->browser->tree->nodes.items[0].size),
            seconds(cumulative_ns),
            seconds((double)row->self),
            row->calls ? units_format(row->calls, "count") : (struct quantity){""},
            per_call(row->self, row->calls),
            per_call(row->total, row->calls),
        };
        struct box line = list_draw_row(&top->list, canvas, index);
        for (size_t column = 0; column < COUNT_OF(figures); column++)
            grid_put(&grid, canvas, line, column,
                     style_on(ROLE_TEXT, list_ground(&top->list, index)), figures[column].text);
        put_name(top, grid_cell(&grid, line, COUNT_OF(figures)), index);
    }
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    struct top *top = state;
    if (!browser_has_tree(top->browser, box)) {
        top->list = (struct list){0};
        return;
    }
    update_rows(top);
    (top->names == top->browser->tree ? draw_weights : draw_calls)(top, canvas, box);
    if (!top->rows.count)
        return;
    const struct flat_row *row = &top->rows.items[top->list.cursor];
    selection_describe(top->browser, &top->names->functions.items[row->function], *row);
}

static void select_cursor(struct top *top) {
    if (top->list.count)
        selection_set_function(top->browser, top->rows.items[top->list.cursor].function);
}

static void move(void *state, enum movement movement) {
    struct top *top = state;
    list_move(&top->list, movement);
    select_cursor(top);
}

static void click(void *state, int x, int y) {
    struct top *top = state;
    if (list_click(&top->list, x, y))
        select_cursor(top);
}

static bool matches(void *state, size_t row) {
    struct top *top = state;
    return search_has_function(top->browser, top->rows.items[row].function);
}

static bool find(void *state, int direction) {
    struct top *top = state;
    if (!search_find_row(&top->list, direction, matches, top))
        return false;
    select_cursor(top);
    return true;
}

static void enter(void *state) {
    ((struct top *)state)->tree_version = 0;
}

static void reorder(void *state, int which) {
    struct top *top = state;
    top->is_by_total = !top->is_by_total;
    top->tree_version = 0;
}

/* A function that took no time is in no stack of that metric, but its calls are counted. */
static void show_callers(void *state, int which) {
    struct top *top = state;
    const struct flat_row *row = top->list.count ? &top->rows.items[top->list.cursor] : NULL;
    if (row && row->calls && !row->total)
        query_set_metric(browser_edit_query(top->browser, NULL), "calls");
    actions_show_callers(state, which);
}

static void close_view(void *state) {
    vector_free(&((struct top *)state)->rows);
}

static const struct action actions[] = {
    {"Enter", "the function's callers and callees", "callers", show_callers},
    {"o", "order by self or by total", "order", reorder},
};

const struct view top_view = {
    .name = "Top",
    .report = "top",
    .flags = VIEW_HAS_GRAPH | VIEW_HAS_SUBJECT,
    .actions = {"Top", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct top),
    .has_data = browser_has_stacks,
    .enter = enter,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
    .close = close_view,
};
