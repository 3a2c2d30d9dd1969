#include "export/report.h"

#include <strings.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

static const struct report_view views[] = {
    {"top", report_top, true},
    {"tree", report_tree, true},
    {"bottom-up", report_bottom_up, true},
    {"flame", report_flame, true},
    {"callers", report_callers, true},
    {"growth", report_growth},
    {"modules", report_modules},
    {"slices", report_slices, .lacks_stacks = true},
    {"threads", report_threads},
    {"counters", report_counters, .lacks_stacks = true},
    {"logs", report_logs, .lacks_stacks = true},
};

static const char *name_at(const void *context, int index) {
    return (size_t)index < COUNT_OF(views) ? views[index].name : NULL;
}

const struct report_view *report_find(const char *name, struct error *error) {
    int index = option_choose(name, name_at, NULL, error);
    return index < 0 ? NULL : &views[index];
}

size_t report_rows_shown(const struct report_request *request, size_t row_count) {
    return request->limit ? MIN((size_t)request->limit, row_count) : row_count;
}

void report_write_line(const struct report_request *request, const char *text, FILE *out) {
    struct buffer line = {0};
    text_append_fitted(&line, text, request->width ? request->width : INT32_MAX);
    fprintf(out, "%s\n", buffer_text(&line));
    buffer_free(&line);
}

void report_write_table(const struct report_request *request, const char *heading, cJSON *header,
                        struct table *table, size_t row_count, FILE *out) {
    size_t shown = table->cells.count / table->columns.count;
    if (request->format == TABLE_JSON) {
        header = header ? header : memory_check(cJSON_CreateObject());
        json_add_integer(header, "rows_left_out", (int64_t)(row_count - shown));
        table_write_json_within(table, header, out);
    } else {
        cJSON_Delete(header);
        if (request->format == TABLE_TEXT)
            report_write_line(request, heading, out);
        table_write(table, request->format, request->width, out);
        if (request->format == TABLE_TEXT && shown < row_count)
            fprintf(out, "%s more rows; --limit 0 shows all\n",
                    units_format((int64_t)(row_count - shown), "count").text);
    }
    table_free(table);
}

void report_append_filters(struct buffer *heading, const struct query *query) {
    struct buffer filters = {0};
    query_append_description(&filters, query);
    if (filters.size)
        buffer_format(heading, "  [%s]", buffer_text(&filters));
    buffer_free(&filters);
}

char *report_tree_heading(const struct report_request *request, const struct tree *tree) {
    struct buffer heading = {0};
    int64_t total = tree->nodes.items[0].total, before = tree_before(tree, 0).total;
    buffer_format(&heading, "%s: ", tree->metric);
    if (tree_is_difference(tree)) {
        int64_t change = wrapping_subtract(total, before);
        buffer_format(&heading, "before %s, after %s, change %s",
                      units_format(before, tree->unit).text, units_format(total, tree->unit).text,
                      units_format_change(change, tree->unit).text);
        if (before)
            buffer_format(&heading, " (%s%s)", change > 0 ? "+" : "",
                          units_format_share(change, magnitude(before)).text);
    } else {
        buffer_append_text(&heading, units_format(total, tree->unit).text);
    }
    report_append_filters(&heading, request->query);
    if (tree->is_estimate)
        buffer_append_text(&heading, "  (stacks and totals are estimates from the call graph)");
    return buffer_take_text(&heading);
}

static cJSON *tree_header(const struct tree *tree) {
    cJSON *header = memory_check(cJSON_CreateObject());
    int64_t total = tree->nodes.items[0].total, before = tree_before(tree, 0).total;
    json_add_text(header, "metric", tree->metric);
    json_add_text(header, "unit", tree->unit);
    json_add_integer(header, tree_is_difference(tree) ? "after" : "total", total);
    if (tree_is_difference(tree)) {
        json_add_integer(header, "before", before);
        json_add_integer(header, "change", wrapping_subtract(total, before));
    }
    if (tree->is_estimate)
        cJSON_AddTrueToObject(header, "is_estimate");
    return header;
}

void report_write_tree_table(const struct report_request *request, const struct tree *tree,
                             struct table *table, size_t row_count, FILE *out) {
    char *heading = report_tree_heading(request, tree);
    report_write_table(request, heading, tree_header(tree), table, row_count, out);
    free(heading);
}
