/* Where unreleased memory grew during the query's range. A site is the function of one process that
 * is charged for an allocation: always its first caller outside the allocator. */
#pragma once

#include "analysis/analysis.h"

enum {
    GROWTH_STEPS = 24
};

struct growth_row {
    function_id function;
    int64_t pid;
    int64_t growth_bytes, unreleased_bytes, bytes_per_second;
    /* Up in most steps, and never back to where it began. */
    bool is_rising;
    /* Unreleased bytes at the range's start, and after each step of one or more dumps. */
    int64_t history[GROWTH_STEPS + 1];
    size_t history_count;
};

struct growth {
    VECTOR(struct function) functions;
    VECTOR(struct growth_row) rows; /* by growth, falling; a site that never changed is left out */
    int64_t growth_bytes;
    size_t dump_count;
};

/* Fails when the profile has no heap dumps. */
struct growth *growth_run(struct analysis *analysis, const struct query *query,
                          struct error *error);
void growth_free(struct growth *growth);
