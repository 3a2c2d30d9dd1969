/* Rows and columns, written as aligned text, JSON or CSV. Names stay text in each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/option.h"
#include "base/vector.h"

enum table_format {
    TABLE_TEXT,
    TABLE_JSON,
    TABLE_CSV,
};

/* --format text|json|csv. The target is an `enum table_format`. */
extern const struct option_table table_format_options;

enum column_kind {
    COLUMN_TEXT,
    COLUMN_FUNCTION, /* text that is shortened as code is, where it must be */
    COLUMN_NUMBER,   /* plain digits, such as a pid */
    COLUMN_QUANTITY, /* in `unit`: scaled in text, exact elsewhere */
    COLUMN_CHANGE,   /* the same, with its sign */
    COLUMN_SHARE,    /* a quantity as a percentage of `whole` */
    COLUMN_REAL,     /* with `decimals` places in text */
    COLUMN_FLAG,     /* in text, the title or nothing */
};

struct column {
    const char *key;   /* in JSON and CSV; NULL leaves the column out of them */
    const char *title; /* in text; NULL leaves it out */
    enum column_kind kind;
    const char *unit;
    int64_t whole;
    int decimals;
};

struct cell {
    bool is_blank;
    uint32_t indent;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

/* Zeroed is empty. Add the columns, then the cells, row after row. */
struct table {
    VECTOR(struct column) columns;
    VECTOR(struct cell) cells;
    struct arena texts;
};

void table_add_columns(struct table *table, const struct column *columns, size_t count);
/* Copies the text. */
void table_add_text(struct table *table, const char *text);
/* The text must outlive the table. The indent shows only in text. */
void table_add_name(struct table *table, const char *text, size_t indent);
void table_add_integer(struct table *table, int64_t value);
void table_add_real(struct table *table, double value);
void table_add_blank(struct table *table);
void table_free(struct table *table);

/* Text is fitted to `width` cells unless that is 0. JSON is an array of objects, on one line. */
void table_write(const struct table *table, enum table_format format, int width, FILE *out);
/* Writes `header`, which it deletes, with the table as its member "rows". */
void table_write_json_within(const struct table *table, cJSON *header, FILE *out);
void table_add_to_json(const struct table *table, cJSON *parent, const char *key);
/* The width of the terminal that `out` is, or 0. */
int table_terminal_width(FILE *out);
