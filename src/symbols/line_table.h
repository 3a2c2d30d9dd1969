/* One compilation unit's part of .debug_line. Zeroed is empty.
 *
 * libdw merges a unit's sequences into one sorted list. The lines of functions that --gc-sections
 * discarded, which start at address 0, then fall among those of real code and are given out for it.
 * So the table is read here, a sequence at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/pool.h"
#include "symbols/ranges.h"
#include "symbols/span.h"

struct line_sections {
    struct span lines, strings, line_strings;
    bool is_big_endian;
};

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_file {
    const char *name;
    uint64_t folder;
    string_id path; /* joined on first use */
};

struct line_table {
    VECTOR(const char *) folders; /* the first is where the compiler ran */
    VECTOR(struct line_file) files;
    VECTOR(struct line_row) rows;
    vector_u32 sequence_ends; /* in `rows` */
    ranges sequences;
};

/* Keeps what precedes any damage. The sections and the folder must outlive the table. */
void line_table_read(struct line_table *table, const struct line_sections *sections,
                     uint64_t offset, const char *compile_folder);
/* NULL when no sequence holds the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
/* The file's whole path, in `paths`; "" for a number that is out of range. */
const char *line_table_path(struct line_table *table, uint64_t file, struct pool *paths);
void line_table_free(struct line_table *table);
