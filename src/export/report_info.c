/* What is in a profile, and how far to trust it. */
#include <string.h>

#include "analysis/power.h"
#include "analysis/summary.h"
#include "base/text.h"
#include "base/units.h"
#include "export/report.h"

enum {
    LISTED_IN_TEXT = 12,
    LISTED_LABELS = 100
};

struct info {
    const struct report_request *request;
    const struct summary *summary;
};

static struct table metric_table(const struct info *info) {
    static const struct column columns[] = {
        {"name", "metric"}, {"unit"}, {"total", NULL, COLUMN_NUMBER}, {NULL, "total"}};
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    vector_each (metric, &info->summary->metrics) {
        table_add_name(&table, metric->name, 0);
        table_add_name(&table, metric->unit, 0);
        table_add_integer(&table, metric->total);
        table_add_text(&table, units_format(metric->total, metric->unit).text);
    }
    return table;
}

static struct table process_table(const struct info *info) {
    static const struct column columns[] = {
        {"pid", "pid", COLUMN_NUMBER}, {"name", "process"}, {"total", NULL, COLUMN_NUMBER}};
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    vector_each (process, &info->summary->processes) {
        table_add_integer(&table, process->pid);
        table_add_name(&table, process->name, 0);
        table_add_integer(&table, process->total);
    }
    return table;
}

static struct table label_table(const struct info *info) {
    const struct profile *profile = analysis_profile(info->request->analysis);
    struct table table = {0};
    table_add_columns(&table, &(struct column){"label", "label"}, 1);
    struct pool lines = {0};
    struct map seen = {0};
    vector_each (samples, &profile->tables) {
        vector_each (labels, &(*samples)->labels) {
            if (lines.texts.count >= LISTED_LABELS || map_get(&seen, *labels))
                continue;
            map_put(&seen, *labels, 1);
            text_each_line (line, profile_text(profile, *labels))
                pool_intern(&lines, line, text_line_length(line));
        }
    }
    vector_each (line, &lines.texts)
        table_add_text(&table, *line);
    pool_free(&lines);
    map_free(&seen);
    return table;
}

static struct table power_table(const struct info *info) {
    static const struct column columns[] = {{"name", "power"},
                                            {"used", "used", COLUMN_REAL, .decimals = 3},
                                            {"unit", " "},
                                            {"mean", "mean", COLUMN_REAL, .decimals = 1},
                                            {"mean_unit", " "}};
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    power_uses uses = power_run(info->request->analysis, info->request->query);
    vector_each (use, &uses) {
        table_add_name(&table, use->name, 0);
        table_add_real(&table, use->used);
        table_add_name(&table, use->is_charge ? "mAh" : "J", 0);
        table_add_real(&table, use->mean);
        table_add_name(&table, use->is_charge ? "mA" : "mW", 0);
    }
    vector_free(&uses);
    return table;
}

static struct table health_table(const struct info *info) {
    static const char *const severities[] = {"note", "warning", "loss"};
    static const struct column columns[] = {
        {"id"}, {"count", NULL, COLUMN_NUMBER}, {"severity"}, {"message"}};
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    vector_each (finding, &info->summary->health) {
        table_add_name(&table, finding->id, 0);
        table_add_integer(&table, finding->count);
        table_add_name(&table, severities[finding->severity], 0);
        table_add_name(&table, finding->message, 0);
    }
    return table;
}

static const struct section {
    const char *key;
    struct table (*make)(const struct info *info);
    bool is_whole_in_text;
} sections[] = {
    {"metrics", metric_table, true}, {"processes", process_table}, {"labels", label_table},
    {"power", power_table, true},    {"health", health_table},
};

struct count {
    const char *key;
    int64_t value;
};

enum {
    COUNT_KINDS = 5
};

static void list_counts(const struct summary *summary, struct count counts[COUNT_KINDS]) {
    const struct count all[COUNT_KINDS] = {{"sched_switches", summary->sched_switches},
                                           {"slices", summary->slices},
                                           {"counter_values", summary->counter_values},
                                           {"log_lines", summary->log_lines},
                                           {"heap_dumps", (int64_t)summary->dump_times_ns.count}};
    memcpy(counts, all, sizeof all);
}

static void write_json(const struct info *info, FILE *out) {
    cJSON *root = memory_check(cJSON_CreateObject());
    json_add_text(root, "format", info->summary->format);
    json_add_integer(root, "duration_ns", info->summary->duration_ns);
    cJSON *facts = json_add_object(root, "facts"), *json_counts = json_add_object(root, "counts");
    vector_each (fact, &info->summary->facts)
        json_add_text(facts, fact->name, fact->text);
    struct count counts[COUNT_KINDS];
    list_counts(info->summary, counts);
    for (size_t i = 0; i < COUNT_KINDS; i++)
        json_add_integer(json_counts, counts[i].key, counts[i].value);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct table table = sections[i].make(info);
        table_add_to_json(&table, root, sections[i].key);
        table_free(&table);
    }
    json_write(out, root);
}

static void add_csv_row(struct table *table, const char *kind, const char *name, int64_t value,
                        const char *detail) {
    table_add_name(table, kind, 0);
    table_add_name(table, name, 0);
    table_add_integer(table, value);
    table_add_name(table, detail, 0);
}

static void write_csv(const struct summary *summary, FILE *out) {
    static const struct column columns[] = {
        {"kind"}, {"name"}, {"value", NULL, COLUMN_NUMBER}, {"detail"}};
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    add_csv_row(&table, "file", "duration_ns", summary->duration_ns, summary->format);
    vector_each (metric, &summary->metrics)
        add_csv_row(&table, "metric", metric->name, metric->total, metric->unit);
    struct count counts[COUNT_KINDS];
    list_counts(summary, counts);
    for (size_t i = 0; i < COUNT_KINDS; i++)
        add_csv_row(&table, "count", counts[i].key, counts[i].value, "");
    vector_each (process, &summary->processes)
        add_csv_row(&table, "process", process->name, process->pid, "");
    vector_each (finding, &summary->health)
        add_csv_row(&table, "health", finding->id, finding->count, finding->message);
    table_write(&table, TABLE_CSV, 0, out);
    table_free(&table);
}

static void write_fact(const struct info *info, const char *name, const char *text, FILE *out) {
    char *line = memory_format("%-16s %s", name, text);
    report_write_line(info->request, line, out);
    free(line);
}

static void write_text(const struct info *info, FILE *out) {
    const struct summary *summary = info->summary;
    write_fact(info, "format", summary->format, out);
    if (summary->duration_ns)
        write_fact(info, "duration", units_format(summary->duration_ns, "ns").text, out);
    vector_each (fact, &summary->facts)
        write_fact(info, fact->name, fact->text, out);
    struct count counts[COUNT_KINDS];
    list_counts(summary, counts);
    for (size_t i = 0; i < COUNT_KINDS; i++)
        if (counts[i].value)
            write_fact(info, counts[i].key, units_format(counts[i].value, "count").text, out);
    for (const struct section *section = sections; section->make != health_table; section++) {
        struct table table = section->make(info);
        size_t rows = table.cells.count / table.columns.count;
        size_t shown = section->is_whole_in_text ? rows : MIN(rows, LISTED_IN_TEXT);
        table.cells.count = shown * table.columns.count;
        if (rows) {
            fputc('\n', out);
            table_write(&table, TABLE_TEXT, info->request->width, out);
        }
        if (shown < rows)
            fprintf(out, "and %zu more, which --format json lists\n", rows - shown);
        table_free(&table);
    }
    fputs(summary->health.count ? "\nhealth\n" : "\nhealth: nothing was lost\n", out);
    vector_each (finding, &summary->health) {
        struct buffer text = {0};
        char *line = health_describe(finding);
        text_append_wrapped(&text, line, 0, 2, info->request->width);
        fprintf(out, "%s\n", buffer_text(&text));
        buffer_free(&text);
        free(line);
    }
}

bool report_info(const struct report_request *request, FILE *out, struct error *error) {
    if (!analysis_check(request->analysis, request->query, error))
        return false;
    struct summary *summary = summary_run(request->analysis, request->query);
    struct info info = {request, summary};
    if (request->format == TABLE_JSON)
        write_json(&info, out);
    else if (request->format == TABLE_CSV)
        write_csv(summary, out);
    else
        write_text(&info, out);
    summary_free(summary);
    return true;
}
