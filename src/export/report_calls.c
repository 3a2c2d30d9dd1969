/* gprof's flat profile, for a profile that counts calls. */
#include "analysis/flat.h"
#include "base/numbers.h"
#include "export/report.h"

static void add_per_call(struct table *table, int64_t time_ns, int64_t calls) {
    if (calls)
        table_add_integer(table, time_ns / calls);
    else
        table_add_blank(table);
}

static void add_row(struct table *table, const struct flat_row *row, int64_t cumulative_ns,
                    const struct function *function) {
    table_add_integer(table, row->self);
    table_add_real(table, (double)cumulative_ns / 1e9);
    table_add_real(table, (double)row->self / 1e9);
    table_add_integer(table, row->self);
    table_add_integer(table, row->total);
    table_add_integer(table, cumulative_ns);
    if (row->calls)
        table_add_integer(table, row->calls);
    else
        table_add_blank(table);
    add_per_call(table, row->self, row->calls);
    add_per_call(table, row->total, row->calls);
    table_add_name(table, function->name, 0);
    table_add_name(table, function->module, 0);
}

bool report_calls(const struct report_request *request, const struct tree *times, FILE *out,
                  struct error *error) {
    struct query counting = *request->query;
    counting.metric = "calls";
    struct tree *calls = analysis_tree(request->analysis, &counting, error);
    if (!calls)
        return false;
    const struct column columns[] = {
        {NULL, "% time", COLUMN_SHARE, .whole = times->nodes.items[0].size},
        {NULL, "cumulative s", COLUMN_REAL, .decimals = 2},
        {NULL, "self s", COLUMN_REAL, .decimals = 2},
        {"self", NULL, COLUMN_NUMBER},
        {"total", NULL, COLUMN_NUMBER},
        {"cumulative", NULL, COLUMN_NUMBER},
        {"calls", "calls", COLUMN_NUMBER},
        {"self_per_call", "self/call", COLUMN_QUANTITY, "ns"},
        {"total_per_call", "total/call", COLUMN_QUANTITY, "ns"},
        {"name", "function", COLUMN_FUNCTION},
        {"module"},
    };
    flat_rows rows = flat_functions(times);
    flat_add_calls(&rows, calls);
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    int64_t cumulative_ns = 0;
    for (size_t i = 0; i < report_rows_shown(request, rows.count); i++) {
        cumulative_ns = saturating_add(cumulative_ns, rows.items[i].self);
        add_row(&table, &rows.items[i], cumulative_ns,
                &calls->functions.items[rows.items[i].function]);
    }
    report_write_tree_table(request, times, &table, rows.count, out);
    vector_free(&rows);
    tree_free(calls);
    return true;
}
