#include "analysis/growth.h"
#include "base/units.h"
#include "export/report.h"

static void add_sparkline(struct table *table, const struct growth_row *row) {
    static const char levels[] = "_.:-=+*#";
    int64_t lowest = row->history[0], highest = lowest;
    for (size_t i = 0; i < row->history_count; i++) {
        lowest = MIN(lowest, row->history[i]);
        highest = MAX(highest, row->history[i]);
    }
    char line[GROWTH_STEPS + 2] = "";
    for (size_t i = 0; i < row->history_count; i++) {
        double part =
            ((double)row->history[i] - (double)lowest) / MAX((double)highest - (double)lowest, 1);
        line[i] = levels[(size_t)(part * (sizeof levels - 2) + 0.5)];
    }
    table_add_text(table, line);
}

bool report_growth(const struct report_request *request, FILE *out, struct error *error) {
    struct growth *growth = growth_run(request->analysis, request->query, error);
    if (!growth)
        return false;
    bool has_several = false;
    vector_each (row, &growth->rows)
        has_several |= row->pid != growth->rows.items[0].pid;
    const struct column columns[] = {
        {"growth", "growth", COLUMN_CHANGE, "bytes"},
        {"bytes_per_second", "a second", COLUMN_CHANGE, "bytes"},
        {"unreleased", "unreleased", COLUMN_QUANTITY, "bytes"},
        {"rising", "rising", COLUMN_FLAG},
        {NULL, "history"},
        {"pid", has_several ? "pid" : NULL, COLUMN_NUMBER},
        {"name", "function", COLUMN_FUNCTION},
        {"module", "module"},
    };
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < report_rows_shown(request, growth->rows.count); i++) {
        const struct growth_row *row = &growth->rows.items[i];
        table_add_integer(&table, row->growth_bytes);
        table_add_integer(&table, row->bytes_per_second);
        table_add_integer(&table, row->unreleased_bytes);
        table_add_integer(&table, row->is_rising);
        add_sparkline(&table, row);
        table_add_integer(&table, row->pid);
        table_add_name(&table, growth->functions.items[row->function].name, 0);
        table_add_name(&table, growth->functions.items[row->function].module, 0);
    }
    cJSON *header = memory_check(cJSON_CreateObject());
    json_add_text(header, "metric", "net-bytes");
    json_add_text(header, "unit", "bytes");
    json_add_integer(header, "total", growth->growth_bytes);
    json_add_integer(header, "dumps", (int64_t)growth->dump_count);
    char *heading = memory_format("unreleased bytes changed by %s over %zu dump%s",
                                  units_format_change(growth->growth_bytes, "bytes").text,
                                  growth->dump_count, growth->dump_count == 1 ? "" : "s");
    report_write_table(request, heading, header, &table, growth->rows.count, out);
    free(heading);
    growth_free(growth);
    return true;
}
