/* The model's heap changes, written as heapprofd's dumps of running totals. */
#pragma once

#include "export/perfetto_sequence.h"

/* Set the sequence and the offset, and zero the rest. */
struct perfetto_heap {
    struct perfetto_sequence sequence;
    int64_t clock_offset_ns;
    VECTOR(struct heap_ledger *) ledgers;
    uint64_t packet_count;
    /* How much of the profile has been written. */
    size_t dump_count, change_count, peak_count;
};

/* Writes the dumps that are new. */
void perfetto_heap_write(struct perfetto_heap *heap, struct buffer *out);
void perfetto_heap_end_process(struct perfetto_heap *heap, process_id process);
void perfetto_heap_free(struct perfetto_heap *heap);
