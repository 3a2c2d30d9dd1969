/* heapprofd's dumps, whose running totals become the model's changes. */
#pragma once

#include "readers/perfetto/sequence.h"

struct heap_dumps {
    struct profile *profile;
    struct code *code;
    VECTOR(struct heap_source *) sources;
};

void heap_dumps_read(struct heap_dumps *dumps, struct sequence *sequence, int64_t time_ns,
                     const Trace__ProfilePacket *packet);
/* Deals with dumps that the trace ends in. */
void heap_dumps_finish(struct heap_dumps *dumps);
void heap_dumps_free(struct heap_dumps *dumps);
