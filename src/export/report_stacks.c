/* The reports that are tables of functions. */
#include <string.h>

#include "analysis/flat.h"
#include "analysis/heaviest.h"
#include "analysis/modules.h"
#include "analysis/summary.h"
#include "base/numbers.h"
#include "export/report.h"

static void add_weight_columns(struct table *table, const struct tree *tree) {
    int64_t whole = tree->nodes.items[0].size;
    const char *unit = tree->unit;
    const struct column plain[] = {
        {"self", "self", COLUMN_QUANTITY, unit},
        {NULL, "self%", COLUMN_SHARE, .whole = whole},
        {"total", "total", COLUMN_QUANTITY, unit},
        {NULL, "total%", COLUMN_SHARE, .whole = whole},
    };
    const struct column difference[] = {
        {"before", "before", COLUMN_QUANTITY, unit},
        {"after", "after", COLUMN_QUANTITY, unit},
        {"change", "change", COLUMN_CHANGE, unit},
        {"before_total", NULL, COLUMN_QUANTITY, unit},
        {"after_total", NULL, COLUMN_QUANTITY, unit},
        {"total_change", "with callees", COLUMN_CHANGE, unit},
    };
    if (tree_is_difference(tree))
        table_add_columns(table, difference, COUNT_OF(difference));
    else
        table_add_columns(table, plain, COUNT_OF(plain));
}

static void add_name_columns(struct table *table) {
    static const struct column columns[] = {{"name", "function", COLUMN_FUNCTION},
                                            {"module", "module", COLUMN_TEXT}};
    table_add_columns(table, columns, COUNT_OF(columns));
}

static void add_weights(struct table *table, const struct tree *tree, const struct flat_row *row) {
    const int64_t plain[] = {row->self, row->self, row->total, row->total};
    const int64_t difference[] = {
        row->before.self,  row->self,  wrapping_subtract(row->self, row->before.self),
        row->before.total, row->total, wrapping_subtract(row->total, row->before.total)};
    bool is_difference = tree_is_difference(tree);
    for (size_t i = 0; i < (is_difference ? COUNT_OF(difference) : COUNT_OF(plain)); i++)
        table_add_integer(table, (is_difference ? difference : plain)[i]);
}

static void add_row(struct table *table, const struct tree *tree, const struct flat_row *row,
                    size_t indent) {
    add_weights(table, tree, row);
    table_add_name(table, tree->functions.items[row->function].name, indent);
    table_add_name(table, tree->functions.items[row->function].module, 0);
}

bool report_top(const struct report_request *request, FILE *out, struct error *error) {
    struct query query = *request->query;
    query.omits_stacks = true;
    struct tree *tree = analysis_tree(request->analysis, &query, error);
    if (!tree)
        return false;
    if (tree->is_estimate && !tree_is_difference(tree) && strcmp(tree->unit, "ns") == 0) {
        bool is_written = report_calls(request, tree, out, error);
        tree_free(tree);
        return is_written;
    }
    flat_rows rows = flat_functions(tree);
    struct table table = {0};
    add_weight_columns(&table, tree);
    add_name_columns(&table);
    for (size_t i = 0; i < report_rows_shown(request, rows.count); i++)
        add_row(&table, tree, &rows.items[i], 0);
    report_write_tree_table(request, tree, &table, rows.count, out);
    vector_free(&rows);
    tree_free(tree);
    return true;
}

static void write_tree(const struct report_request *request, struct tree *tree, FILE *out) {
    struct table table = {0};
    table_add_columns(&table, &(struct column){"depth", NULL, COLUMN_NUMBER}, 1);
    add_weight_columns(&table, tree);
    add_name_columns(&table);
    struct map chosen = {0};
    struct tree_walk walk = {tree, ORDER_SIZE};
    if (request->limit)
        walk.least_size = heaviest_choose(tree, (size_t)request->limit, &chosen);
    while (tree_walk_next(&walk)) {
        const struct node *node = &tree->nodes.items[walk.node];
        if (request->limit && !map_get(&chosen, walk.node)) {
            walk.skips_children = true;
            continue;
        }
        table_add_integer(&table, (int64_t)walk.depth);
        add_row(&table, tree,
                &(struct flat_row){node->function, node->self, node->total,
                                   tree_before(tree, walk.node)},
                walk.depth);
    }
    map_free(&chosen);
    report_write_tree_table(request, tree, &table, tree->nodes.count - 1, out);
}

bool report_tree(const struct report_request *request, FILE *out, struct error *error) {
    struct tree *tree = analysis_tree(request->analysis, request->query, error);
    if (tree)
        write_tree(request, tree, out);
    tree_free(tree);
    return tree != NULL;
}

bool report_bottom_up(const struct report_request *request, FILE *out, struct error *error) {
    struct tree *tree = analysis_tree(request->analysis, request->query, error);
    if (!tree)
        return false;
    struct tree *inverted = tree_invert(tree);
    write_tree(request, inverted, out);
    tree_free(inverted);
    tree_free(tree);
    return true;
}

/* The function of that very name, else the heaviest match; with no name, the top row. Without
 * --function, the last --focus says which. */
static function_id choose_function(const struct report_request *request, const struct tree *tree,
                                   struct error *error) {
    const char *wanted = request->function;
    vector_each (filter, &request->query->filters)
        if (!request->function && filter->kind == FILTER_FOCUS)
            wanted = filter->pattern;
    flat_rows rows = flat_functions(tree);
    function_id chosen = !wanted && rows.count ? rows.items[0].function : 0;
    error_set(error, "no function matches '%s' in the stacks of %s", wanted ? wanted : "",
              tree->metric ? tree->metric : "this profile");
    flat_sort_by_total(&rows, tree);
    vector_each (row, &rows)
        if (!chosen && wanted && strcmp(tree->functions.items[row->function].name, wanted) == 0)
            chosen = row->function;
    struct pattern *pattern =
        chosen || !wanted ? NULL : pattern_compile(wanted, PATTERN_EXACT_CASE, error);
    vector_each (row, &rows)
        if (!chosen && pattern &&
            pattern_matches(pattern, tree->functions.items[row->function].name))
            chosen = row->function;
    if (pattern)
        pattern_check(pattern, error);
    pattern_free(pattern);
    vector_free(&rows);
    return chosen;
}

static void add_neighbours(const struct report_request *request, struct table *table,
                           const struct tree *tree, const flat_rows *rows, const char *role) {
    for (size_t i = 0; i < report_rows_shown(request, rows->count); i++) {
        table_add_name(table, role, 0);
        add_row(table, tree, &rows->items[i], 2);
    }
}

bool report_callers(const struct report_request *request, FILE *out, struct error *error) {
    struct tree *tree = analysis_tree(request->analysis, request->query, error);
    function_id function = tree ? choose_function(request, tree, error) : 0;
    if (function) {
        struct neighbours neighbours = flat_neighbours(tree, function);
        struct table table = {0};
        table_add_columns(&table, &(struct column){"role", "role", COLUMN_TEXT}, 1);
        add_weight_columns(&table, tree);
        add_name_columns(&table);
        add_neighbours(request, &table, tree, &neighbours.callers, "caller");
        table_add_name(&table, "function", 0);
        add_row(&table, tree, &neighbours.function, 0);
        add_neighbours(request, &table, tree, &neighbours.callees, "callee");
        report_write_tree_table(request, tree, &table,
                                neighbours.callers.count + 1 + neighbours.callees.count, out);
        flat_free_neighbours(&neighbours);
    }
    tree_free(tree);
    return function != 0;
}

bool report_modules(const struct report_request *request, FILE *out, struct error *error) {
    static const char *const states[] = {"", "embedded", "found", "missing"};
    struct module_table *modules = modules_run(request->analysis, request->query, error);
    if (!modules)
        return false;
    const struct column columns[] = {
        {"self", "self", COLUMN_QUANTITY, modules->unit},
        {"total", "total", COLUMN_QUANTITY, modules->unit},
        {NULL, "total%", COLUMN_SHARE, .whole = modules->size},
        {"name", "module"},
        {"path"},
        {"build_id"},
        {"symbols", "symbols"},
        {"detail", "from, or why not"},
    };
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < report_rows_shown(request, modules->rows.count); i++) {
        const struct module_row *row = &modules->rows.items[i];
        table_add_integer(&table, row->self);
        table_add_integer(&table, row->total);
        table_add_integer(&table, row->total);
        table_add_name(&table, row->name, 0);
        table_add_name(&table, row->path, 0);
        table_add_name(&table, row->build_id, 0);
        table_add_name(&table, states[row->symbols], 0);
        table_add_name(&table, *row->symbol_note ? row->symbol_note : row->symbol_file, 0);
    }
    report_write_table(request, "modules, and where their names come from", NULL, &table,
                       modules->rows.count, out);
    modules_free(modules);
    return true;
}
