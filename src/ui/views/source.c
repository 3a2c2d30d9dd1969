/* The selected function's lines, with their weights. */
#include "symbols/source.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/units.h"
#include "ui/actions/actions.h"
#include "ui/search.h"
#include "ui/selection.h"
#include "ui/toolkit/chart.h"

enum {
    LINES_OF_CONTEXT = 6
};

enum column_name {
    TOTAL,
    SELF,
    BAR,
    NUMBER,
    TEXT,
    COLUMN_COUNT,
};

struct listing {
    struct tree *tree; /* by line */
    struct function function;
    struct flat_row whole;
    flat_rows lines; /* of the function's own file, by number */
    struct source source;
    struct error failure; /* why there is no source */
};

struct source_page {
    struct browser *browser;
    struct request request;
    struct list list;
    function_id placed; /* the function whose hottest line the cursor was put on */
};

static uint32_t number_of(const struct listing *listing, const struct flat_row *row) {
    return listing->tree->functions.items[row->function].line;
}

static int compare_numbers(const void *a, const void *b, void *listing) {
    return COMPARE(number_of(listing, a), number_of(listing, b));
}

static void collect_lines(struct listing *listing, function_id function) {
    const struct function *functions = listing->tree->functions.items;
    flat_rows rows = flat_functions(listing->tree);
    flat_sort_by_total(&rows, listing->tree);
    vector_each (row, &rows) {
        const struct function *line = &functions[row->function];
        if (line->whole != function || !line->line || !*line->file)
            continue;
        if (!*listing->function.file)
            listing->function.file = line->file;
        if (strcmp(line->file, listing->function.file) == 0)
            vector_push(&listing->lines, *row);
    }
    vector_free(&rows);
    if (listing->lines.count)
        qsort_r(listing->lines.items, listing->lines.count, sizeof *rows.items, compare_numbers,
                listing);
}

static void release(void *answer) {
    struct listing *listing = answer;
    tree_free(listing->tree);
    vector_free(&listing->lines);
    source_free(&listing->source);
    free(listing);
}

static void *answer(struct session *session, const struct query *query, const void *details,
                    struct error *error) {
    function_id function = *(const function_id *)details;
    struct query by_line = *query;
    by_line.grouping = GROUP_LINE;
    struct tree *tree = analysis_tree(session_analysis(session), &by_line, error);
    if (!tree)
        return NULL;
    struct listing *listing = memory_zeroed(1, sizeof *listing);
    listing->tree = tree;
    listing->whole.function = function =
        tree->functions.items[function < tree->functions.count ? function : 0].whole;
    listing->function = tree->functions.items[function];
    collect_lines(listing, function);
    if (listing->lines.count)
        source_read(&listing->source, listing->function.file, session_symbol_paths(session),
                    &listing->failure);
    return listing;
}

/* With no source file, the rows are only the lines that have weight. */
static bool has_text(const struct listing *listing) {
    return listing->source.lines.count >= number_of(listing, &vector_last(&listing->lines));
}

static const struct flat_row *weights_at(const struct listing *listing, size_t row) {
    if (!has_text(listing))
        return &listing->lines.items[row];
    vector_each (line, &listing->lines)
        if (number_of(listing, line) == row + 1)
            return line;
    return NULL;
}

static size_t row_of(const struct listing *listing, const struct flat_row *line) {
    return has_text(listing) ? number_of(listing, line) - 1 : (size_t)(line - listing->lines.items);
}

static const struct flat_row *hottest(const struct listing *listing) {
    const struct flat_row *best = listing->lines.items;
    vector_each (line, &listing->lines)
        best = magnitude(line->total) > magnitude(best->total) ? line : best;
    return best;
}

static void draw_row(struct source_page *page, const struct grid *grid, size_t row, int64_t most) {
    struct canvas *canvas = page->browser->canvas;
    const struct listing *listing = page->request.answer;
    const struct flat_row *weights = weights_at(listing, row);
    enum role ground = list_ground(&page->list, row);
    struct box line = list_draw_row(&page->list, canvas, row);
    char number[24];
    snprintf(number, sizeof number, "%zu", weights ? number_of(listing, weights) : row + 1);
    grid_put(grid, canvas, line, NUMBER, style_on(ROLE_FAINT, ground), number);
    const char *text = has_text(listing) ? listing->source.lines.items[row] : "";
    enum role role = search_has_text(page->browser, text) ? ROLE_MATCH
                     : weights                            ? ROLE_STRONG
                                                          : ROLE_TEXT;
    grid_put(grid, canvas, line, TEXT, style_on(role, ground), text);
    if (!weights)
        return;
    grid_put(grid, canvas, line, TOTAL, style_on(ROLE_TEXT, ground),
             units_format(weights->total, listing->tree->unit).text);
    grid_put(grid, canvas, line, SELF, style_on(weights->self ? ROLE_TEXT : ROLE_FAINT, ground),
             units_format(weights->self, listing->tree->unit).text);
    chart_bar(canvas, grid_cell(grid, line, BAR), style_on(ROLE_GRAPH, ground),
              (double)magnitude(weights->total) / (double)MAX(most, 1));
}

static void draw_listing(struct source_page *page, struct canvas *canvas, struct box box) {
    const struct listing *listing = page->request.answer;
    const struct grid_column columns[COLUMN_COUNT] = {
        [TOTAL] = {page->browser->source->before_path ? "After" : "Total", 9, true},
        [SELF] = {"Self", 9, true, 100},
        [BAR] = {"", 10, false, 110},
        [NUMBER] = {"Line", 5, true},
        [TEXT] = {listing->source.path ? listing->source.path : listing->function.file},
    };
    const char *why = *listing->failure.message
                          ? listing->failure.message
                          : "The file is too short to be the one that was compiled.";
    struct box inside = box_inset(box, 1, 0);
    if (!has_text(listing))
        canvas_paragraph(canvas, &inside, ROLE_WARNING, why);
    box_take_top(&box, inside.y - box.y);
    struct grid grid = grid_begin(canvas, &box, columns, COLUMN_COUNT);
    if (page->placed != listing->whole.function) {
        size_t first = row_of(listing, listing->lines.items);
        page->placed = listing->whole.function;
        page->list.cursor = row_of(listing, hottest(listing));
        page->list.top = first - MIN(first, LINES_OF_CONTEXT);
    }
    list_place(&page->list, box,
               has_text(listing) ? listing->source.lines.count : listing->lines.count);
    for (size_t row = page->list.top; row < list_end(&page->list); row++)
        draw_row(page, &grid, row, magnitude(hottest(listing)->total));
    const struct flat_row *weights = weights_at(listing, page->list.cursor);
    struct function function = listing->function;
    struct flat_row described = weights ? *weights : listing->whole;
    function.line = weights ? number_of(listing, weights) : (uint32_t)page->list.cursor + 1;
    described.function = listing->whole.function;
    selection_describe(page->browser, &function, described);
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    static const struct question question = {answer, release};
    struct source_page *page = state;
    struct browser *browser = page->browser;
    request_update(browser, &page->request, &question, &browser->selection.function,
                   sizeof(function_id));
    page->list.count = 0;
    if (!request_is_ready(&page->request, browser, box))
        return;
    const struct listing *listing = page->request.answer;
    if (listing->lines.count)
        draw_listing(page, canvas, box);
    else
        canvas_notice(canvas, box, ROLE_FAINT,
                      "No lines are known for this function. Build it with -g, or press a to add "
                      "the place of its debug information.");
}

static void move(void *state, enum movement movement) {
    struct source_page *page = state;
    const struct listing *listing = page->request.answer;
    if (page->list.count && (movement == MOVE_LEFT || movement == MOVE_RIGHT)) {
        size_t from = page->list.cursor;
        vector_each (line, &listing->lines) {
            size_t row = row_of(listing, line);
            if (movement == MOVE_LEFT ? row < from : row > from && page->list.cursor == from)
                page->list.cursor = row;
        }
    }
    list_move(&page->list, movement);
}

static void click(void *state, int x, int y) {
    list_click(&((struct source_page *)state)->list, x, y);
}

static bool matches(void *state, size_t row) {
    const struct source_page *page = state;
    const struct listing *listing = page->request.answer;
    return has_text(listing) && search_has_text(page->browser, listing->source.lines.items[row]);
}

static bool find(void *state, int direction) {
    return search_find_row(&((struct source_page *)state)->list, direction, matches, state);
}

static void step(void *state, int which) {
    move(state, which ? MOVE_RIGHT : MOVE_LEFT);
}

static void leave(void *state, int which) {
    struct browser *browser = ((struct source_page *)state)->browser;
    browser_show(browser, tabs[browser->previous_tab].view);
}

static void ask_path(void *state, int which) {
    actions_ask_symbols(((struct source_page *)state)->browser);
}

static const struct action actions[] = {
    {"Esc", "back to the view before", "back", leave},
    {"h l", "the previous or next line that has weight", "hot lines", step},
    {"a", "add a folder to find sources and names in", "add folder", ask_path},
};

const struct view source_view = {
    .name = "Source",
    .flags = VIEW_HAS_GRAPH | VIEW_HAS_SUBJECT | VIEW_NEEDS_SUBJECT,
    .actions = {"Source", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct source_page),
    .has_data = browser_has_stacks,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
};
