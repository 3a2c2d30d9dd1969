/* What the table of capture options shares with the code that walks it. */
#pragma once

#include "capture/options.h"

/* Declares `row`, each row of the table in turn. */
#define capture_field_each(row)                                                                    \
    for (const struct option_row *row = capture_option_table.rows;                                 \
         row < capture_option_table.rows + capture_option_table.count; row++)

/* The `apply` of every row that holds a value. */
bool capture_field_apply(const struct option_row *row, void *target, const char *value,
                         struct error *error);
bool capture_field_is_given(const struct option_row *row, const struct capture_options *options);
