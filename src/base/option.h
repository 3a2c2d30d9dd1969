/* Options as rows of a table, from which flags, help and forms are all made. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct option_row {
    const char *name;       /* without the dashes */
    const char *value_name; /* NULL for a switch */
    const char *help;
    /* `value` is NULL for a switch. The caller puts the option's name before an error. */
    bool (*apply)(const struct option_row *row, void *target, const char *value,
                  struct error *error);
    size_t offset;       /* of a field in the target, for an `apply` that serves several rows */
    const void *details; /* whatever else `apply` or a form needs */
    char letter;         /* a short form, or 0 */
};

struct option_table {
    const char *title;
    const struct option_row *rows;
    size_t count;
};

/* The index of `value`, in any case, among the names that `name_at` gives until it returns NULL.
 * Else -1, and the error lists them. */
int option_choose(const char *value, const char *(*name_at)(const void *context, int index),
                  const void *context, struct error *error);

/* Sets the bool at the row's offset. */
bool option_set_flag(const struct option_row *row, void *target, const char *value,
                     struct error *error);
/* Points the `const char *` there at the value, which must outlive the target. */
bool option_set_text(const struct option_row *row, void *target, const char *value,
                     struct error *error);
/* Adds a copy of the value to the vector_text there. */
bool option_add_text(const struct option_row *row, void *target, const char *value,
                     struct error *error);
/* Sets the int64_t there to a whole number that is not negative. */
bool option_set_count(const struct option_row *row, void *target, const char *value,
                      struct error *error);
/* Sets the int or enum there to the value's index in `details`, names that end in NULL. */
bool option_set_choice(const struct option_row *row, void *target, const char *value,
                       struct error *error);
