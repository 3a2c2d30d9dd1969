/* Symbols sorted by address. Zeroed is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/* In rising order of preference among aliases. */
enum symbol_binding {
    SYMBOL_WEAK,
    SYMBOL_LOCAL,
    SYMBOL_GLOBAL,
};

struct symbol {
    uint64_t start, end;
    const char *name; /* may be mangled */
    enum symbol_binding binding;
    bool is_sized; /* otherwise it reaches to the next symbol, and at most to `end` */
};

struct symbol_table {
    VECTOR(struct symbol) symbols;
    struct arena names; /* for the names that nothing else holds */
};

/* Sorts what was pushed, and of the names for one address keeps the one that perf would show. */
void symbol_table_finish(struct symbol_table *table);
/* NULL when no symbol covers the address. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_free(struct symbol_table *table);

/* Fills an empty table with the code symbols in the text of /proc/kallsyms. The table stays empty
 * when the kernel hid the addresses. */
void symbol_table_parse_kallsyms(struct symbol_table *table, const char *text, size_t size);
/* The same from the running kernel. The error says how to be allowed. */
bool symbol_table_read_kallsyms(struct symbol_table *table, struct error *error);
