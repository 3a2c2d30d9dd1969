/* Each module's weight, and where its names come from. Any thread may use the result while its
 * analysis lives. */
#pragma once

#include "analysis/analysis.h"

struct module_row {
    const char *name, *path, *build_id, *symbol_file, *symbol_note;
    enum module_symbols symbols;
    int64_t self, total;
};

struct module_table {
    const char *unit;
    int64_t size;                   /* what shares are of */
    VECTOR(struct module_row) rows; /* by total, falling */
};

struct module_table *modules_run(struct analysis *analysis, const struct query *query,
                                 struct error *error);
void modules_free(struct module_table *table);
