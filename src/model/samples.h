/* Weighted call stacks over time. Rows are only ever appended, in any order of time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/pool.h"
#include "base/vector.h"
#include "model/stacks.h"
#include "model/tasks.h"

enum {
    SAMPLES_PER_BLOCK = 4096
};

enum samples_kind {
    SAMPLES_CPU,     /* moments at which a thread was running */
    SAMPLES_OFF_CPU, /* waits that start at their time, and last their first value in ns */
    SAMPLES_HEAP,    /* changes since the previous dump; the thread is the process's main one */
    SAMPLES_UNTIMED, /* totals with no time: pprof, folded text, gmon.out */
};

struct sample {
    int64_t time_ns;
    thread_id thread;
    callsite_id callsite;
};

struct time_span {
    int64_t first_ns, last_ns;
};

struct samples {
    enum samples_kind kind;
    VECTOR(struct sample) rows;
    size_t column_count;
    vector_i64 values; /* column_count for each row */
    /* These two may be shorter than `rows`; what is absent is 0. */
    VECTOR(uint16_t) cpus;           /* the CPU's number + 1 */
    vector_u32 labels;               /* a string of "key=value" lines, such as "heap=libc.malloc" */
    VECTOR(struct time_span) blocks; /* of each SAMPLES_PER_BLOCK rows, so that queries skip them */
    int64_t period_ns;               /* between two samples of a busy thread; 0 when unknown */
};

/* `values` holds column_count numbers. */
static inline void samples_add(struct samples *samples, struct sample row, const int64_t *values) {
    if (samples->rows.count % SAMPLES_PER_BLOCK == 0)
        vector_push(&samples->blocks, (struct time_span){row.time_ns, row.time_ns});
    struct time_span *block = &vector_last(&samples->blocks);
    block->first_ns = MIN(block->first_ns, row.time_ns);
    block->last_ns = MAX(block->last_ns, row.time_ns);
    vector_push(&samples->rows, row);
    for (size_t column = 0; column < samples->column_count; column++)
        vector_push(&samples->values, values[column]);
}

/* These two describe the row that was added last. */
static inline void samples_set_cpu(struct samples *samples, uint32_t cpu) {
    vector_extend(&samples->cpus, samples->rows.count - 1);
    vector_push(&samples->cpus, cpu < UINT16_MAX ? (uint16_t)(cpu + 1) : 0);
}

static inline void samples_set_labels(struct samples *samples, string_id labels) {
    vector_extend(&samples->labels, samples->rows.count - 1);
    vector_push(&samples->labels, labels);
}

/* -1 when it is unknown. */
static inline int samples_cpu(const struct samples *samples, size_t row) {
    return row < samples->cpus.count ? samples->cpus.items[row] - 1 : -1;
}

static inline string_id samples_labels(const struct samples *samples, size_t row) {
    return row < samples->labels.count ? samples->labels.items[row] : 0;
}

/* Drops the rows, for a recorder that has written them out. Nothing may be querying them. */
void samples_clear(struct samples *samples);
void samples_free(struct samples *samples);

enum metric_kind {
    METRIC_FLOW,   /* the sum of the rows in a range */
    METRIC_LEVEL,  /* the sum of every row up to the range's end */
    METRIC_SLICES, /* self time of the timeline's slices; it has no rows */
};

enum {
    METRIC_COUNTS_ROWS = -1
};

/* One way to weigh the rows of a table. */
struct metric {
    const char *name, *unit; /* literals, or texts in the profile's pool */
    enum metric_kind kind;
    struct samples *samples;
    int column;       /* or METRIC_COUNTS_ROWS */
    bool is_estimate; /* its stacks are made up from a call graph */
};

static inline int64_t metric_value(const struct metric *metric, size_t row) {
    const struct samples *samples = metric->samples;
    if (metric->column == METRIC_COUNTS_ROWS)
        return 1;
    return samples->values.items[row * samples->column_count + (size_t)metric->column];
}
