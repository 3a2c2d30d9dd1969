#include "export/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "base/units.h"
#include "symbols/names.h"

enum {
    GAP = 2,
    NARROWEST_TEXT = 8,
    WIDEST_PADDING = 60,
    DEEPEST_INDENT = 200
};

static const char *const format_names[] = {"text", "json", "csv", NULL};
static const struct option_row format_row = {
    "format",          "FORMAT", "One of text (the default), json or csv.",
    option_set_choice, 0,        format_names};
const struct option_table table_format_options = {"Output", &format_row, 1};

void table_add_columns(struct table *table, const struct column *columns, size_t count) {
    for (size_t i = 0; i < count; i++)
        vector_push(&table->columns, columns[i]);
}

void table_add_text(struct table *table, const char *text) {
    table_add_name(table, arena_text(&table->texts, text, strlen(text)), 0);
}

void table_add_name(struct table *table, const char *text, size_t indent) {
    vector_push(&table->cells,
                (struct cell){.indent = (uint32_t)MIN(indent, DEEPEST_INDENT), .text = text});
}

void table_add_integer(struct table *table, int64_t value) {
    vector_push(&table->cells, (struct cell){.integer = value});
}

void table_add_real(struct table *table, double value) {
    vector_push(&table->cells, (struct cell){.is_blank = !isfinite(value), .real = value});
}

void table_add_blank(struct table *table) {
    vector_push(&table->cells, (struct cell){.is_blank = true});
}

void table_free(struct table *table) {
    vector_free(&table->columns);
    vector_free(&table->cells);
    arena_free(&table->texts);
}

int table_terminal_width(FILE *out) {
    struct winsize size;
    return ioctl(fileno(out), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool holds_text(const struct column *column) {
    return column->kind == COLUMN_TEXT || column->kind == COLUMN_FUNCTION;
}

/* What a person reads in the cell; `scratch` may hold it. */
static const char *shown_text(const struct column *column, const struct cell *cell,
                              struct quantity *scratch) {
    if (cell->is_blank)
        return "";
    if (holds_text(column))
        return cell->text;
    if (column->kind == COLUMN_FLAG)
        return cell->integer ? column->title : "";
    if (column->kind == COLUMN_NUMBER)
        snprintf(scratch->text, sizeof scratch->text, "%" PRId64, cell->integer);
    else if (column->kind == COLUMN_REAL)
        snprintf(scratch->text, sizeof scratch->text, "%.*f", column->decimals, cell->real);
    else if (column->kind == COLUMN_SHARE)
        *scratch = units_format_share(cell->integer, column->whole);
    else
        *scratch = (column->kind == COLUMN_CHANGE ? units_format_change
                                                  : units_format)(cell->integer, column->unit);
    return scratch->text;
}

/* 0 for a column that text leaves out, or that has nothing in it. */
static int *measure_columns(const struct table *table, int width) {
    size_t count = table->columns.count;
    int *widths = memory_zeroed(count, sizeof *widths), used = -GAP;
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct column *column = &table->columns.items[i % count];
        const struct cell *cell = &table->cells.items[i];
        int length =
            column->title ? text_width(shown_text(column, cell, &(struct quantity){0})) : 0;
        widths[i % count] = MAX(widths[i % count], length ? length + (int)cell->indent : 0);
    }
    for (size_t i = 0; i < count; i++) {
        const char *title = table->columns.items[i].title;
        if (title && (widths[i] || !table->cells.count))
            widths[i] = MAX(widths[i], text_width(title));
        widths[i] = MIN(widths[i], width ? width : WIDEST_PADDING);
        used += widths[i] ? widths[i] + GAP : 0;
    }
    for (; width && used > width; used--) {
        int *widest = NULL;
        for (size_t i = 0; i < count; i++)
            if (holds_text(&table->columns.items[i]) &&
                widths[i] > (widest ? *widest : NARROWEST_TEXT))
                widest = &widths[i];
        if (!widest)
            break;
        --*widest;
    }
    return widths;
}

static void append_cell(struct buffer *line, const struct column *column, const char *text,
                        int indent, int width, bool must_fit) {
    if (!holds_text(column)) {
        buffer_format(line, "%*s%*s", width, text, GAP, "");
        return;
    }
    indent = must_fit ? MIN(indent, width * 2 / 3) : indent;
    buffer_format(line, "%*s", indent, "");
    size_t start = line->size;
    if (!must_fit)
        text_append_printable(line, text);
    else if (column->kind == COLUMN_FUNCTION)
        names_append_shortened(line, text, width - indent);
    else
        text_append_fitted(line, text, width - indent);
    buffer_format(line, "%*s", MAX(width - indent - text_width(buffer_text(line) + start), 0) + GAP,
                  "");
}

/* `cells` is NULL for the titles. */
static void append_text_row(struct buffer *line, const struct table *table,
                            const struct cell *cells, const int *widths, bool must_fit) {
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        struct quantity scratch;
        if (widths[i] && cells)
            append_cell(line, column, shown_text(column, &cells[i], &scratch), (int)cells[i].indent,
                        widths[i], must_fit);
        else if (widths[i])
            append_cell(line, column, column->kind == COLUMN_FLAG ? "" : column->title, 0,
                        widths[i], must_fit);
    }
    while (line->size && line->bytes[line->size - 1] == ' ')
        line->size--;
}

/* A spreadsheet would run a cell that starts like a formula, so that gets an apostrophe first. */
static void append_csv_text(struct buffer *line, const char *text) {
    bool is_quoted = strpbrk(text, ",;\"\n") != NULL;
    buffer_append_text(line, is_quoted ? "\"" : "");
    const char *first = text + strspn(text, " ");
    buffer_append_text(line, *first && strchr("=+-@", *first) ? "'" : "");
    struct buffer printable = {0};
    text_append_printable_lines(&printable, text);
    for (size_t i = 0; i < printable.size; i++)
        buffer_append(line,
                      printable.bytes[i] == '"' ? (const uint8_t *)"\"\"" : &printable.bytes[i],
                      printable.bytes[i] == '"' ? 2 : 1);
    buffer_free(&printable);
    buffer_append_text(line, is_quoted ? "\"" : "");
}

static void append_csv_row(struct buffer *line, const struct table *table,
                           const struct cell *cells) {
    const char *separator = "";
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        if (!column->key)
            continue;
        buffer_append_text(line, separator);
        separator = ",";
        if (cells && cells[i].is_blank)
            continue;
        if (!cells || holds_text(column))
            append_csv_text(line, cells ? cells[i].text : column->key);
        else if (column->kind == COLUMN_REAL)
            buffer_format(line, "%.15g", cells[i].real);
        else if (column->kind == COLUMN_FLAG)
            buffer_append_text(line, cells[i].integer ? "true" : "false");
        else
            buffer_format(line, "%" PRId64, cells[i].integer);
    }
}

static void write_lines(const struct table *table, bool is_csv, int width, FILE *out) {
    int *widths = is_csv ? NULL : measure_columns(table, width);
    struct buffer line = {0};
    for (size_t end = 0; end <= table->cells.count; end += table->columns.count) {
        const struct cell *cells = end ? &table->cells.items[end - table->columns.count] : NULL;
        if (is_csv)
            append_csv_row(&line, table, cells);
        else
            append_text_row(&line, table, cells, widths, width > 0);
        buffer_append_byte(&line, '\n');
        fwrite(line.bytes, 1, line.size, out);
        line.size = 0;
    }
    buffer_free(&line);
    free(widths);
}

static cJSON *json_row(const struct table *table, const struct cell *cells) {
    cJSON *row = memory_check(cJSON_CreateObject());
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        if (!column->key)
            continue;
        if (cells[i].is_blank)
            cJSON_AddNullToObject(row, column->key);
        else if (holds_text(column))
            json_add_text(row, column->key, cells[i].text);
        else if (column->kind == COLUMN_REAL)
            cJSON_AddNumberToObject(row, column->key, cells[i].real);
        else if (column->kind == COLUMN_FLAG)
            cJSON_AddBoolToObject(row, column->key, cells[i].integer != 0);
        else
            json_add_integer(row, column->key, cells[i].integer);
    }
    return row;
}

void table_add_to_json(const struct table *table, cJSON *parent, const char *key) {
    cJSON *rows = json_add_array(parent, key);
    for (size_t start = 0; start < table->cells.count; start += table->columns.count)
        cJSON_AddItemToArray(rows, json_row(table, &table->cells.items[start]));
}

/* A row at a time, because a million rows as cJSON items would take gigabytes. */
static void write_json_rows(const struct table *table, FILE *out) {
    fputc('[', out);
    for (size_t start = 0; start < table->cells.count; start += table->columns.count) {
        char *text = json_take_text(json_row(table, &table->cells.items[start]));
        fprintf(out, "%s%s", start ? "," : "", text);
        free(text);
    }
    fputc(']', out);
}

void table_write_json_within(const struct table *table, cJSON *header, FILE *out) {
    bool has_members = header->child != NULL;
    char *text = json_take_text(header);
    fprintf(out, "%.*s%s\"rows\":", (int)strlen(text) - 1, text, has_members ? "," : "");
    free(text);
    write_json_rows(table, out);
    fputs("}\n", out);
}

void table_write(const struct table *table, enum table_format format, int width, FILE *out) {
    if (format != TABLE_JSON) {
        write_lines(table, format == TABLE_CSV, width, out);
        return;
    }
    write_json_rows(table, out);
    fputc('\n', out);
}
