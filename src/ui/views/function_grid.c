#include "ui/views/function_grid.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "ui/search.h"
#include "ui/toolkit/chart.h"
#include "ui/views/colours.h"

enum column_name {
    FIRST,
    FIRST_SHARE,
    BAR,
    SECOND,
    THIRD,
    NAME,
    MODULE,
    PLACE,
    COLUMN_COUNT,
};

/* Wide enough for the largest weight with a sign, and steady while a capture grows. */
static int amount_width(const struct tree *tree) {
    struct quantity most = units_format(tree->nodes.items[0].size, tree->unit);
    return MAX(text_width(most.text) + 1, strchr(most.text, ' ') ? 10 : 7);
}

void function_grid_begin(struct function_grid *table, struct browser *browser, struct box *box,
                         enum lead lead, const char *name_title) {
    const struct tree *tree = browser->tree;
    int amount = amount_width(tree);
    bool has_both = lead != LEAD_TOTAL_ALONE;
    const char *first = lead == LEAD_SELF ? "Self" : "Total",
               *second = lead == LEAD_SELF ? "Total" : "Self";
    *table = (struct function_grid){
        browser,
        lead,
        {
            [FIRST] = {first, amount, true},
            [FIRST_SHARE] = {"%", 6, true},
            [BAR] = {"", box->width >= 150 ? 20 : 8, false, has_both ? 100 : 80},
            [SECOND] = {has_both ? second : NULL, amount, true, 60},
            [THIRD] = {has_both ? "%" : NULL, 6, true, lead == LEAD_SELF ? 90 : 110},
            [NAME] = {name_title},
            [MODULE] = {browser->has_modules ? "Module" : NULL, MIN(MAX(box->width / 7, 15), 28),
                        false, lead == LEAD_TOTAL ? 100 : 76},
            [PLACE] = {browser->has_files ? "Source" : NULL, 28, false, 160},
        },
    };
    if (tree_is_difference(tree)) {
        table->columns[FIRST] = (struct grid_column){lead == LEAD_SELF ? "Self change" : "Change",
                                                     MAX(amount, 11), true};
        table->columns[FIRST_SHARE] = (struct grid_column){
            lead == LEAD_SELF ? "With callees" : NULL, MAX(amount, 12), true, 110};
        table->columns[SECOND] = (struct grid_column){"Before", amount, true, 70};
        table->columns[THIRD] = (struct grid_column){"After", amount, true, 70};
        table->columns[MODULE].needs_width = 120;
    }
    table->grid = grid_begin(browser->canvas, box, table->columns, COLUMN_COUNT);
}

static void put(const struct function_grid *table, struct box line, enum column_name column,
                style look, const char *text) {
    grid_put(&table->grid, table->browser->canvas, line, column, look, text);
}

static void put_change(const struct function_grid *table, struct box line, enum role ground,
                       enum column_name column, int64_t change) {
    put(table, line, column, style_on(colours_for_sign(change), ground),
        units_format_change(change, table->browser->tree->unit).text);
}

static void put_weight(const struct function_grid *table, struct box line, enum role ground,
                       enum column_name column, int64_t weight) {
    const struct tree *tree = table->browser->tree;
    bool is_signed = browser_is_signed(table->browser);
    enum role role = is_signed || !weight ? colours_for_sign(weight) : ROLE_TEXT;
    put(table, line, column, style_on(role, ground),
        (is_signed ? units_format_change : units_format)(weight, tree->unit).text);
    if (weight)
        put(table, line, column + 1, style_on(ROLE_FAINT, ground),
            units_format_share(weight, tree->nodes.items[0].size).text);
}

struct box function_grid_put(const struct function_grid *table, struct box line, enum role ground,
                             const struct flat_row *row) {
    const struct tree *tree = table->browser->tree;
    bool is_self = table->lead == LEAD_SELF;
    int64_t first = is_self ? row->self : row->total;
    if (tree_is_difference(tree)) {
        int64_t before = is_self ? row->before.self : row->before.total;
        put(table, line, SECOND, style_on(ROLE_TEXT, ground),
            units_format(before, tree->unit).text);
        put(table, line, THIRD, style_on(ROLE_TEXT, ground), units_format(first, tree->unit).text);
        put_change(table, line, ground, FIRST_SHARE,
                   wrapping_subtract(row->total, row->before.total));
        first = wrapping_subtract(first, before);
        put_change(table, line, ground, FIRST, first);
    } else {
        put_weight(table, line, ground, FIRST, first);
        put_weight(table, line, ground, SECOND, is_self ? row->total : row->self);
    }
    bool is_change = tree_is_difference(tree) || browser_is_signed(table->browser);
    chart_bar(table->browser->canvas, grid_cell(&table->grid, line, BAR),
              style_on(is_change ? colours_for_sign(first) : ROLE_GRAPH, ground),
              (double)magnitude(first) / (double)tree->nodes.items[0].size);
    const struct function *function = &tree->functions.items[row->function];
    put(table, line, MODULE, style_on(ROLE_FAINT, ground), function->module);
    struct box place = grid_cell(&table->grid, line, PLACE);
    if (*function->file)
        canvas_format(table->browser->canvas, &place, style_on(ROLE_FAINT, ground),
                      function->line ? "%s:%u" : "%s", text_base_name(function->file),
                      function->line);
    return grid_cell(&table->grid, line, NAME);
}

void function_grid_put_name(struct browser *browser, struct box cell, enum role ground,
                            const struct function *function, function_id id) {
    enum role role = search_has_function(browser, id)     ? ROLE_MATCH
                     : function->flags & FUNCTION_UNNAMED ? ROLE_FAINT
                     : function->flags & FUNCTION_TASK    ? ROLE_ACCENT
                                                          : ROLE_TEXT;
    canvas_put_name(browser->canvas, &cell, style_on(role, ground), function->name);
}
