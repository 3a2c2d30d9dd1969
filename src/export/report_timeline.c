/* The reports on slices, logs, threads and counters. */
#include <string.h>

#include "analysis/logs.h"
#include "analysis/slice_table.h"
#include "analysis/track_totals.h"
#include "base/units.h"
#include "export/report.h"

static char *slices_heading(const struct report_request *request,
                            const struct slice_table *slices) {
    struct buffer heading = {0};
    buffer_append_text(&heading,
                       request->query->slice_key ? "finished slices" : "finished slices by name");
    if (slices->unfinished_count)
        buffer_format(&heading, " (%s never end)",
                      units_format(slices->unfinished_count, "count").text);
    report_append_filters(&heading, request->query);
    vector_each (key, &slices->other_keys)
        if (!request->query->slice_key && strcmp(*key, "subject") == 0)
            buffer_append_text(&heading, "; --by subject says what each was about");
    return buffer_take_text(&heading);
}

bool report_slices(const struct report_request *request, FILE *out, struct error *error) {
    static const struct column columns[] = {
        {"count", "count", COLUMN_QUANTITY, "count"}, {"self", "self", COLUMN_QUANTITY, "ns"},
        {"total", "total", COLUMN_QUANTITY, "ns"},    {"mean", "mean", COLUMN_QUANTITY, "ns"},
        {"max", "max", COLUMN_QUANTITY, "ns"},        {"name", "name"},
    };
    struct slice_table *slices = slice_table_run(request->analysis, request->query, false, error);
    if (!slices)
        return false;
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < report_rows_shown(request, slices->rows.count); i++) {
        const struct slice_row *row = &slices->rows.items[i];
        table_add_integer(&table, row->count);
        table_add_integer(&table, row->self_ns);
        table_add_integer(&table, row->total_ns);
        table_add_integer(&table, row->total_ns / row->count);
        table_add_integer(&table, row->longest_ns);
        table_add_name(&table, row->name, 0);
    }
    cJSON *header = memory_check(cJSON_CreateObject());
    json_add_text(header, "unit", "ns");
    json_add_text(header, "by", slices->key);
    json_add_integer(header, "unfinished", slices->unfinished_count);
    char *heading = slices_heading(request, slices);
    report_write_table(request, heading, header, &table, slices->rows.count, out);
    free(heading);
    slice_table_free(slices);
    return true;
}

static void write_titled(const struct report_request *request, const char *title,
                         struct table *table, size_t row_count, FILE *out) {
    struct buffer heading = {0};
    buffer_append_text(&heading, title);
    report_append_filters(&heading, request->query);
    report_write_table(request, buffer_text(&heading), NULL, table, row_count, out);
    buffer_free(&heading);
}

static void add_id(struct table *table, int64_t id) {
    if (id < 0)
        table_add_blank(table);
    else
        table_add_integer(table, id);
}

bool report_logs(const struct report_request *request, FILE *out, struct error *error) {
    static const struct column columns[] = {
        {"time_ns", NULL, COLUMN_NUMBER},
        {NULL, "seconds", COLUMN_REAL, .decimals = 6},
        {"pid", "pid", COLUMN_NUMBER},
        {"tid", "tid", COLUMN_NUMBER},
        {"process"},
        {"buffer"},
        {"priority", "priority"},
        {"tag", "tag"},
        {"message", "message"},
    };
    const struct log_filter *filter =
        request->log_filter ? request->log_filter : &(struct log_filter){0};
    struct logs *logs = logs_run(request->analysis, request->query, filter, error);
    if (!logs)
        return false;
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < report_rows_shown(request, logs->rows.count); i++) {
        const struct log_row *row = &logs->rows.items[i];
        table_add_integer(&table, row->time_ns);
        table_add_real(&table, (double)row->time_ns / 1e9);
        add_id(&table, row->pid);
        add_id(&table, row->tid);
        table_add_name(&table, row->process_name, 0);
        table_add_name(&table, row->buffer, 0);
        table_add_name(&table, logs_priority_name(row->priority), 0);
        table_add_name(&table, row->tag, 0);
        table_add_name(&table, row->message, 0);
    }
    write_titled(request, "log lines", &table, logs->rows.count, out);
    logs_free(logs);
    return true;
}

bool report_threads(const struct report_request *request, FILE *out, struct error *error) {
    thread_rows rows = {0};
    if (!track_totals_threads(request->analysis, request->query, &rows, error))
        return false;
    const struct metric *metric = analysis_metric(request->analysis, request->query, NULL);
    bool has_states = analysis_profile(request->analysis)->timeline.sched_switch_count > 0;
    struct table table = {0};
    table_add_columns(&table,
                      &(struct column){"weight", metric ? metric->name : NULL, COLUMN_QUANTITY,
                                       metric ? metric->unit : "count"},
                      1);
    for (enum thread_state state = STATE_RUNNING; state <= STATE_STOPPED; state++) {
        const char *name = track_totals_state_name(state);
        table_add_columns(&table,
                          &(struct column){name, has_states && state != STATE_STOPPED ? name : NULL,
                                           COLUMN_QUANTITY, "ns"},
                          1);
    }
    static const struct column names[] = {{"tid", "tid", COLUMN_NUMBER},
                                          {"name", "thread"},
                                          {"pid", "pid", COLUMN_NUMBER},
                                          {"process", "process"}};
    table_add_columns(&table, names, COUNT_OF(names));
    for (size_t i = 0; i < report_rows_shown(request, rows.count); i++) {
        const struct thread_row *row = &rows.items[i];
        table_add_integer(&table, row->weight);
        for (enum thread_state state = STATE_RUNNING; state <= STATE_STOPPED; state++)
            table_add_integer(&table, row->state_ns[state]);
        add_id(&table, row->tid);
        table_add_name(&table, row->name, 0);
        add_id(&table, row->pid);
        table_add_name(&table, row->process_name, 0);
    }
    write_titled(request, "threads", &table, rows.count, out);
    vector_free(&rows);
    return true;
}

bool report_counters(const struct report_request *request, FILE *out, struct error *error) {
    static const struct column columns[] = {
        {"count", "values", COLUMN_QUANTITY, "count"},
        {"first", NULL, COLUMN_REAL},
        {"sum", NULL, COLUMN_REAL},
        {"min", "min", COLUMN_REAL, .decimals = 1},
        {"max", "max", COLUMN_REAL, .decimals = 1},
        {"last", "last", COLUMN_REAL, .decimals = 1},
        {"unit", "unit"},
        {"name", "counter"},
        {"cpu", "cpu", COLUMN_NUMBER},
        {"pid", "pid", COLUMN_NUMBER},
        {"process", "process"},
    };
    counter_rows rows = {0};
    if (!track_totals_counters(request->analysis, request->query, &rows, error))
        return false;
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < report_rows_shown(request, rows.count); i++) {
        const struct counter_row *row = &rows.items[i];
        const double values[] = {row->first, row->sum, row->least, row->most, row->last};
        table_add_integer(&table, row->count);
        for (size_t value = 0; value < COUNT_OF(values); value++)
            table_add_real(&table, values[value]);
        table_add_name(&table, row->unit, 0);
        table_add_name(&table, row->name, 0);
        add_id(&table, row->cpu);
        add_id(&table, row->pid);
        table_add_name(&table, row->process_name, 0);
    }
    write_titled(request, "counters", &table, rows.count, out);
    vector_free(&rows);
    return true;
}
