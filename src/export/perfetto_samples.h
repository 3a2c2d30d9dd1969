/* The rows of one metric of a table, written as samples on a sequence of their own. */
#pragma once

#include "export/perfetto_sequence.h"

enum sample_form {
    FORM_UNSETTLED,
    FORM_COUNTED,  /* CPU samples with no weight */
    FORM_PERIODIC, /* each weighs the period that the sequence states */
    FORM_WEIGHED,  /* each weighs the rise of a counter */
    FORM_TOTALS,   /* weights in any unit, which are not CPU samples */
};

/* Set the first three members, and zero the rest. */
struct perfetto_samples {
    struct perfetto_sequence sequence;
    struct metric metric;
    int64_t clock_offset_ns;

    enum sample_form form;
    size_t written_count, checked_count; /* of the table's rows */
    vector_i64 callstack_iids;           /* by callsite */
    struct map counter_indexes;
    vector_i64 counters; /* the sum of the weights on each CPU */
    struct buffer packets;
};

/* Writes some of the new rows, at least one if there are any. */
void perfetto_samples_write_some(struct perfetto_samples *samples, struct buffer *out);
void perfetto_samples_free(struct perfetto_samples *samples);
