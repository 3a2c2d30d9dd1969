#include "analysis/growth.h"

#include <stdio.h>

#include "base/units.h"
#include "ui/search.h"
#include "ui/selection.h"
#include "ui/toolkit/chart.h"
#include "ui/views/colours.h"
#include "ui/views/function_grid.h"

enum {
    LEAST_ROWS_FOR_STACK = 12
};

enum column_name {
    GROWTH,
    UNRELEASED,
    RATE,
    HISTORY,
    TREND,
    NAME,
    PROCESS,
    MODULE,
    COLUMN_COUNT,
};

struct sites {
    struct browser *browser;
    struct request request;
    struct list list;
};

static void *answer(struct session *session, const struct query *query, const void *details,
                    struct error *error) {
    return growth_run(session_analysis(session), query, error);
}

static void release(void *growth) {
    growth_free(growth);
}

static void draw_history(struct canvas *canvas, struct box cell, style look,
                         const struct growth_row *row) {
    double values[GROWTH_STEPS + 1], least = 0, most = 0;
    int count = MIN(cell.width, (int)COUNT_OF(values));
    for (int i = 0; i < count && row->history_count; i++) {
        size_t step = ((size_t)i * 2 + 1) * row->history_count / ((size_t)count * 2);
        values[i] = (double)row->history[i + 1 == count ? row->history_count - 1 : step];
        least = MIN(least, values[i]);
        most = MAX(most, values[i]);
    }
    /* The margins keep the line whole, and clear of the row above. */
    double span = most - least;
    chart_columns(canvas, cell, look, values, count, least - span / 100, most + span / 6);
}

static struct quantity rate_of(const struct growth_row *row) {
    struct quantity rate;
    snprintf(rate.text, sizeof rate.text, "%s/s",
             units_format_change(row->bytes_per_second, "bytes").text);
    return rate;
}

static void draw_row(struct sites *sites, const struct grid *grid, size_t index) {
    struct canvas *canvas = sites->browser->canvas;
    const struct growth *growth = sites->request.answer;
    const struct growth_row *row = &growth->rows.items[index];
    const struct function *function = &growth->functions.items[row->function];
    enum role ground = list_ground(&sites->list, index);
    struct box line = list_draw_row(&sites->list, canvas, index);
    grid_put(grid, canvas, line, GROWTH, style_on(colours_for_sign(row->growth_bytes), ground),
             units_format_change(row->growth_bytes, "bytes").text);
    grid_put(grid, canvas, line, UNRELEASED, style_on(ROLE_TEXT, ground),
             units_format(row->unreleased_bytes, "bytes").text);
    grid_put(grid, canvas, line, RATE, style_on(ROLE_TEXT, ground), rate_of(row).text);
    draw_history(canvas, grid_cell(grid, line, HISTORY),
                 style_on(row->is_rising ? ROLE_MORE : ROLE_GRAPH_SECOND, ground), row);
    grid_put(grid, canvas, line, TREND, style_on(ROLE_ERROR, ground),
             row->is_rising ? "rising" : "");
    function_grid_put_name(sites->browser, grid_cell(grid, line, NAME), ground, function,
                           row->function);
    struct box process = grid_cell(grid, line, PROCESS);
    canvas_format(canvas, &process, style_on(ROLE_FAINT, ground), "%lld", (long long)row->pid);
    grid_put(grid, canvas, line, MODULE, style_on(ROLE_FAINT, ground), function->module);
}

static void describe(struct sites *sites, const struct growth *growth) {
    const struct growth_row *row = &growth->rows.items[sites->list.cursor];
    struct subject *subject = &sites->browser->subject;
    selection_describe(sites->browser, &growth->functions.items[row->function],
                       (struct flat_row){row->function});
    snprintf(subject->note, sizeof subject->note, "%s at %s, %s unreleased",
             units_format_change(row->growth_bytes, "bytes").text, rate_of(row).text,
             units_format(row->unreleased_bytes, "bytes").text);
}

/* A site is often a wrapper that says little without its callers. */
static void draw_stack(struct browser *browser, struct box box, function_id function) {
    const struct tree *tree = browser->tree;
    node_id node = tree && box.height ? survey_heaviest(browser->survey, function) : 0;
    if (node)
        canvas_rule(browser->canvas, box_take_top(&box, 1), "Its heaviest stack");
    for (; node && box.height; node = tree->nodes.items[node].parent) {
        const struct function *caller = tree_function(tree, node);
        struct box line = box_inset(box_take_top(&box, 1), 2, 0);
        struct box module = box_take_right(&line, line.width / 4);
        function_grid_put_name(browser, line, ROLE_TEXT, caller, tree->nodes.items[node].function);
        canvas_put_right(browser->canvas, &module, ROLE_FAINT, caller->module);
    }
}

static bool has_several_processes(const struct growth *growth) {
    vector_each (row, &growth->rows)
        if (row->pid != growth->rows.items[0].pid)
            return true;
    return false;
}

static void follow_selection(struct sites *sites, const struct growth *growth) {
    function_id selected = sites->browser->selection.function;
    if (sites->list.cursor < growth->rows.count &&
        growth->rows.items[sites->list.cursor].function == selected)
        return;
    for (size_t row = growth->rows.count; row-- > 0;)
        if (selected && growth->rows.items[row].function == selected)
            sites->list.cursor = row;
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    static const struct question question = {answer, release};
    struct sites *sites = state;
    request_update(sites->browser, &sites->request, &question, NULL, 0);
    sites->list.count = 0;
    if (!request_is_ready(&sites->request, sites->browser, box))
        return;
    const struct growth *growth = sites->request.answer;
    if (!growth->rows.count) {
        canvas_notice(canvas, box, ROLE_FAINT,
                      growth->dump_count < 2 ? "Growth needs at least two heap dumps in the range."
                                             : "No call site grew or shrank in this range.");
        return;
    }
    const struct grid_column columns[COLUMN_COUNT] = {
        [GROWTH] = {"Growth", 10, true},
        [UNRELEASED] = {"Unreleased", 10, true, 100},
        [RATE] = {"Rate", 12, true, 70},
        [HISTORY] = {"History", box.width >= 120 ? GROWTH_STEPS + 1 : 10, false, 56},
        [TREND] = {"", 6},
        [NAME] = {"Allocated by"},
        [PROCESS] = {has_several_processes(growth) ? "Process" : NULL, 7},
        [MODULE] = {"Module", 24, false, 140},
    };
    struct grid grid = grid_begin(canvas, &box, columns, COLUMN_COUNT);
    int spare = box.height - (int)MIN(growth->rows.count + 1, (size_t)box.height);
    struct box stack =
        box_take_bottom(&box, box.height >= LEAST_ROWS_FOR_STACK ? MAX(spare, box.height / 3) : 0);
    follow_selection(sites, growth);
    list_place(&sites->list, box, growth->rows.count);
    for (size_t row = sites->list.top; row < list_end(&sites->list); row++)
        draw_row(sites, &grid, row);
    draw_stack(sites->browser, stack, growth->rows.items[sites->list.cursor].function);
    describe(sites, growth);
}

static function_id function_at(const struct sites *sites, size_t row) {
    return ((const struct growth *)sites->request.answer)->rows.items[row].function;
}

static void select_cursor(struct sites *sites) {
    if (sites->list.count)
        selection_set_function(sites->browser, function_at(sites, sites->list.cursor));
}

static void move(void *state, enum movement movement) {
    list_move(&((struct sites *)state)->list, movement);
    select_cursor(state);
}

static void click(void *state, int x, int y) {
    if (list_click(&((struct sites *)state)->list, x, y))
        select_cursor(state);
}

static bool matches(void *state, size_t row) {
    const struct sites *sites = state;
    const struct growth *growth = sites->request.answer;
    return search_has_text(sites->browser, growth->functions.items[function_at(sites, row)].name);
}

static bool find(void *state, int direction) {
    if (!search_find_row(&((struct sites *)state)->list, direction, matches, state))
        return false;
    select_cursor(state);
    return true;
}

static void show_stack(void *state, int which) {
    struct browser *browser = ((struct sites *)state)->browser;
    select_cursor(state);
    browser->selection.path.count = 0; /* it may lead to a lighter stack of the same site */
    browser_show(browser, &flame_view);
}

static bool has_data(const struct browser *browser) {
    return browser_metric(browser, "unreleased-bytes") && !browser->source->before_path;
}

/* The graph above the table is the metric's, and here it must be of memory. */
static void enter(void *state) {
    struct browser *browser = ((struct sites *)state)->browser;
    const struct metric_total *metric = browser_metric(browser, NULL);
    if (!metric || metric->is_heap)
        return;
    struct query *query = browser_edit_query(browser, NULL);
    query_set_metric(query, "unreleased-bytes");
    vector_free_texts(&query->threads);
}

static const struct action actions[] = {
    {"Enter", "the site's heaviest stack, in the flame graph", "stack", show_stack},
};

const struct view growth_view = {
    .name = "Growth",
    .report = "growth",
    .flags = VIEW_HAS_GRAPH | VIEW_HAS_TALL_GRAPH | VIEW_HAS_SUBJECT,
    .actions = {"Growth", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct sites),
    .has_data = has_data,
    .enter = enter,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
};
