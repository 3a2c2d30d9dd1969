/* The Slices view: a table of finished slices. */
#include <string.h>

#include "analysis/slice_table.h"
#include "base/units.h"
#include "ui/dialog.h"
#include "ui/search.h"
#include "ui/timeline/timeline.h"
#include "ui/toolkit/chart.h"
#include "ui/toolkit/list.h"

enum {
    COUNT,
    SELF,
    TOTAL,
    MEAN,
    LONGEST,
    NUMBER_COLUMNS,
    BAR = NUMBER_COLUMNS,
    NAME
};

struct slices_state {
    struct browser *browser;
    struct request request;
    struct list list;
    int order; /* columns to the right of TOTAL, going round */
    VECTOR(const char *) offered_keys;
};

static int64_t number_of(const struct slice_row *row, int column) {
    return (int64_t[]){row->count, row->self_ns, row->total_ns, row->total_ns / row->count,
                       row->longest_ns}[column];
}

static int sorted_column(int order) {
    return (TOTAL + order) % NUMBER_COLUMNS;
}

static int compare_rows(const void *first, const void *second, void *column) {
    int order = COMPARE(number_of(second, *(int *)column), number_of(first, *(int *)column));
    return order ? order
                 : strcmp(((const struct slice_row *)first)->name,
                          ((const struct slice_row *)second)->name);
}

static void *answer(struct session *session, const struct query *query, const void *order,
                    struct error *error) {
    struct slice_table *table = slice_table_run(session_analysis(session), query, true, error);
    if (table && table->rows.count)
        qsort_r(table->rows.items, table->rows.count, sizeof(struct slice_row), compare_rows,
                &(int){sorted_column(*(const int *)order)});
    return table;
}

static void release(void *table) {
    slice_table_free(table);
}

static const struct slice_row *current(const struct slices_state *state) {
    const struct slice_table *table = state->request.answer;
    return table && state->list.cursor < table->rows.count ? &table->rows.items[state->list.cursor]
                                                           : NULL;
}

/* Below the first row, the cursor stays on its name. */
static void refresh(struct slices_state *state) {
    static const struct question question = {answer, release};
    const char *name = state->list.cursor && current(state) ? current(state)->name : NULL;
    if (!request_update(state->browser, &state->request, &question, &state->order,
                        sizeof state->order) ||
        !state->request.answer)
        return;
    const struct slice_table *table = state->request.answer;
    state->list.cursor = 0;
    for (size_t i = 0; i < table->rows.count; i++)
        if (table->rows.items[i].name == name)
            state->list.cursor = i;
}

static bool matches(void *context, size_t index) {
    const struct slices_state *state = context;
    const struct slice_table *table = state->request.answer;
    return table && search_has_text(state->browser, table->rows.items[index].name);
}

static void draw_row(struct slices_state *state, struct canvas *canvas, const struct grid *grid,
                     size_t index) {
    const struct slice_table *table = state->request.answer;
    const struct slice_row *row = &table->rows.items[index];
    struct box line = list_draw_row(&state->list, canvas, index);
    enum role ground = list_ground(&state->list, index);
    int sorted = sorted_column(state->order);
    for (int column = 0; column < NUMBER_COLUMNS; column++)
        grid_put(grid, canvas, line, (size_t)column,
                 style_on(column == sorted ? ROLE_STRONG : ROLE_TEXT, ground),
                 units_format(number_of(row, column), column == COUNT ? "count" : "ns").text);
    chart_bar(canvas, grid_cell(grid, line, BAR), style_on(ROLE_GRAPH, ground),
              (double)number_of(row, sorted) /
                  (double)MAX(number_of(table->rows.items, sorted), 1));

    grid_put(grid, canvas, line, NAME,
             style_on(matches(state, index) ? ROLE_MATCH : ROLE_TEXT, ground), row->name);
}

static void draw(void *context, struct canvas *canvas, struct box box) {
    struct slices_state *state = context;
    refresh(state);
    if (!request_is_ready(&state->request, state->browser, box))
        return;
    const struct slice_table *table = state->request.answer;
    const struct grid_column columns[] = {
        [COUNT] = {"Count", 9, true, 50},
        [SELF] = {"Self", 8, true, 60},
        [TOTAL] = {"Total", 8, true},
        [MEAN] = {"Mean", 8, true, 70},
        [LONGEST] = {"Max", 8, true, 70},
        [BAR] = {"", 10, .needs_width = 110},
        [NAME] = {strcmp(table->key, "name") == 0 ? "Name" : table->key},
    };
    struct box details = box_take_bottom(&box, 1);
    struct grid grid = grid_begin(canvas, &box, columns, COUNT_OF(columns));
    list_place(&state->list, box, table->rows.count);
    for (size_t index = state->list.top; index < list_end(&state->list); index++)
        draw_row(state, canvas, &grid, index);
    if (!table->rows.count)
        canvas_notice(canvas, box, ROLE_FAINT, "No slice has finished in this range.");
    canvas_fill(canvas, details, ROLE_BAR);
    details = box_inset(details, 1, 0);
    if (table->unfinished_count) {
        char *note = memory_format("  %s unfinished left out",
                                   units_format(table->unfinished_count, "count").text);
        canvas_put_right(canvas, &details, style_on(ROLE_FAINT, ROLE_BAR), note);
        free(note);
    }
    canvas_put(canvas, &details, style_on(ROLE_STRONG, ROLE_BAR),
               current(state) ? current(state)->name : "");
}

static void move(void *state, enum movement movement) {
    list_move(&((struct slices_state *)state)->list, movement);
}

static void click(void *state, int x, int y) {
    list_click(&((struct slices_state *)state)->list, x, y);
}

static bool find(void *state, int direction) {
    return search_find_row(&((struct slices_state *)state)->list, direction, matches, state);
}

static bool has_row(const void *state) {
    return current(state) != NULL;
}

static void jump(void *context, int which) {
    struct slices_state *state = context;
    const struct slice_row *row = current(state);
    timeline_show(state->browser,
                  (struct picture_match){true,
                                         {ROW_SLICES, row->longest_track, row->longest_depth},
                                         row->longest_group,
                                         row->longest_start_ns,
                                         row->longest_start_ns + row->longest_ns});
}

static void change_order(void *context, int which) {
    struct slices_state *state = context;
    state->order = (state->order + 1) % NUMBER_COLUMNS;
    state->list.cursor = 0;
}

/* The keys are texts of the profile, which outlive every answer. */
static void choose_key(void *context, int64_t value, bool is_added) {
    struct slices_state *state = context;
    query_set_slice_key(browser_edit_query(state->browser, NULL), state->offered_keys.items[value]);
}

static void ask_key(void *context, int which) {
    struct slices_state *state = context;
    const struct slice_table *table = state->request.answer;
    state->offered_keys.count = 0;
    vector_push(&state->offered_keys, "name");
    vector_each (key, &table->other_keys)
        vector_push(&state->offered_keys, *key);
    struct menu *menu = menu_open(state->browser, "Tell slices apart by", choose_key, state);
    for (size_t i = 0; i < state->offered_keys.count; i++) {
        const char *key = state->offered_keys.items[i];
        menu_add(menu,
                 (struct menu_item){
                     key, strcmp(key, "subject") == 0 ? "the assembly, class or method" : NULL,
                     (int64_t)i, strcmp(key, table->key) == 0});
    }
}

static void close_view(void *state) {
    vector_free(&((struct slices_state *)state)->offered_keys);
}

static bool has_data(const struct browser *browser) {
    return browser->summary->slices > 0;
}

static const struct action actions[] = {
    {"Enter", "show the longest of these slices in the timeline", "timeline", jump, has_row},
    {"b", "tell slices apart by name, subject, category or an argument", "by", ask_key, has_row},
    {"s", "sort by the next column", "sort", change_order},
};

const struct view slices_view = {
    .name = "Slices",
    .report = "slices",
    .actions = {"Slices", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct slices_state),
    .has_data = has_data,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
    .close = close_view,
};
