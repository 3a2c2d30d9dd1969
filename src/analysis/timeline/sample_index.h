/* Each thread's CPU samples in order of time, as stacks of functions. Zeroed is empty. */
#pragma once

#include "analysis/shape.h"

struct thread_samples {
    vector_u32 rows;
    bool is_unsorted;
    uint32_t deepest;
};

struct sample_index {
    const struct samples *samples;
    size_t sorted_rows, measured_rows;
    int64_t period_ns;
    VECTOR(struct thread_samples) threads; /* by id */
    struct shape shape;
    uint64_t shape_generation;
    vector_u32 depths; /* by prefix */
    struct naming *naming;
};

/* Takes the query's metric if that is of CPU samples, else the first that is. There may be none. */
bool sample_index_update(struct sample_index *index, struct naming *naming,
                         const struct query *query, const struct metric *metric,
                         const atomic_bool *cancel, struct error *error);
void sample_index_free(struct sample_index *index);

/* One sample as a column. It is a sampling period wide, or reaches the next sample of its thread
 * when that is about a period away. */
struct sample_column {
    int64_t start_ns, end_ns;
    int cpu;
    prefix_id leaf; /* 0 when the filters leave it out */
};

struct sample_column sample_index_column(struct sample_index *index,
                                         const struct thread_samples *thread, size_t position);
/* The position of the first column that ends after the time. */
size_t sample_index_search(struct sample_index *index, const struct thread_samples *thread,
                           int64_t time_ns);
/* The leaf's ancestor at a depth, counted from 0 at the outermost; 0 when it is not that deep. */
prefix_id sample_index_ancestor(const struct sample_index *index, prefix_id leaf, uint32_t depth);
