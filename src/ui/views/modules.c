/* Each library's share, and where its names come from or why it has none. */
#include "analysis/modules.h"
#include "base/numbers.h"
#include "base/units.h"
#include "ui/actions/actions.h"
#include "ui/search.h"
#include "ui/toolkit/chart.h"

enum {
    DETAIL_ROWS = 6
};

enum column_name {
    TOTAL,
    SHARE,
    BAR,
    SELF,
    STATE,
    NAME,
    REASON,
    COLUMN_COUNT,
};

struct modules {
    struct browser *browser;
    struct request request;
    struct list list;
};

static const struct {
    const char *word;
    enum role role;
} states[] = {
    [SYMBOLS_NOT_SOUGHT] = {"", ROLE_FAINT},
    [SYMBOLS_EMBEDDED] = {"embedded", ROLE_GOOD},
    [SYMBOLS_FOUND] = {"found", ROLE_GOOD},
    [SYMBOLS_MISSING] = {"missing", ROLE_WARNING},
};

static void *answer(struct session *session, const struct query *query, const void *details,
                    struct error *error) {
    return modules_run(session_analysis(session), query, error);
}

static void release(void *table) {
    modules_free(table);
}

static const char *reason_of(const struct module_row *row) {
    return *row->symbol_note ? row->symbol_note : row->symbol_file;
}

static void draw_row(struct modules *modules, const struct grid *grid, size_t index) {
    struct canvas *canvas = modules->browser->canvas;
    const struct module_table *table = modules->request.answer;
    const struct module_row *row = &table->rows.items[index];
    enum role ground = list_ground(&modules->list, index);
    style text = style_on(ROLE_TEXT, ground), faint = style_on(ROLE_FAINT, ground);
    struct box line = list_draw_row(&modules->list, canvas, index);
    grid_put(grid, canvas, line, TOTAL, text, units_format(row->total, table->unit).text);
    grid_put(grid, canvas, line, SHARE, faint, units_format_share(row->total, table->size).text);
    chart_bar(canvas, grid_cell(grid, line, BAR), style_on(ROLE_GRAPH, ground),
              (double)magnitude(row->total) / (double)MAX(table->size, 1));
    grid_put(grid, canvas, line, SELF, text, units_format(row->self, table->unit).text);
    grid_put(grid, canvas, line, STATE, style_on(states[row->symbols].role, ground),
             states[row->symbols].word);
    grid_put(grid, canvas, line, NAME,
             search_has_text(modules->browser, row->name) ? style_on(ROLE_MATCH, ground) : text,
             row->name);
    grid_put(grid, canvas, line, REASON, faint, reason_of(row));
}

static void draw_details(struct canvas *canvas, struct box box, const struct module_row *row) {
    canvas_rule(canvas, box_take_top(&box, 1), row->name);
    box = box_inset(box, 2, 0);
    struct box path = box_take_top(&box, 1), build_id = box_take_top(&box, 1);
    canvas_put(canvas, &path, ROLE_TEXT, row->path);
    canvas_format(canvas, &build_id, ROLE_FAINT, "build id %s",
                  *row->build_id ? row->build_id : "not known");
    canvas_paragraph(canvas, &box, row->symbols == SYMBOLS_MISSING ? ROLE_WARNING : ROLE_TEXT,
                     reason_of(row));
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    static const struct question question = {answer, release};
    struct modules *modules = state;
    const struct grid_column columns[COLUMN_COUNT] = {
        [TOTAL] = {modules->browser->source->before_path ? "After" : "Total", 10, true},
        [SHARE] = {"%", 6, true, 50},
        [BAR] = {"", 10, false, 100},
        [SELF] = {"Self", 10, true, 70},
        [STATE] = {"Names", 8},
        [NAME] = {"Module"},
        [REASON] = {"From, or why not", 0, false, 120},
    };
    request_update(modules->browser, &modules->request, &question, NULL, 0);
    modules->list.count = 0;
    if (!request_is_ready(&modules->request, modules->browser, box))
        return;
    const struct module_table *table = modules->request.answer;
    if (!table->rows.count) {
        canvas_notice(canvas, box, ROLE_FAINT, "These stacks name no modules.");
        return;
    }
    struct box details = box_take_bottom(&box, MIN(DETAIL_ROWS, box.height / 2));
    struct grid grid = grid_begin(canvas, &box, columns, COLUMN_COUNT);
    list_place(&modules->list, box, table->rows.count);
    for (size_t row = modules->list.top; row < list_end(&modules->list); row++)
        draw_row(modules, &grid, row);
    draw_details(canvas, details, &table->rows.items[modules->list.cursor]);
}

static void move(void *state, enum movement movement) {
    list_move(&((struct modules *)state)->list, movement);
}

static void click(void *state, int x, int y) {
    list_click(&((struct modules *)state)->list, x, y);
}

static bool matches(void *state, size_t row) {
    const struct modules *modules = state;
    const struct module_table *table = modules->request.answer;
    return search_has_text(modules->browser, table->rows.items[row].name);
}

static bool find(void *state, int direction) {
    return search_find_row(&((struct modules *)state)->list, direction, matches, state);
}

static bool has_data(const struct browser *browser) {
    return browser->has_modules;
}

static void ask_path(void *state, int which) {
    actions_ask_symbols(((struct modules *)state)->browser);
}

static const struct action actions[] = {
    {"a Enter", "add a folder, ELF file or APK to find names in", "add symbols", ask_path,
     .label = "a"},
};

const struct view modules_view = {
    .name = "Modules",
    .report = "modules",
    .flags = VIEW_HAS_GRAPH,
    .actions = {"Modules", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct modules),
    .has_data = has_data,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
};
