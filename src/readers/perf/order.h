/* Records that wait for their turn. Each CPU's ring is in order of time, but rings are written out
 * one after another. Records stay in the chunk that they were read into, and chunks are reused, so
 * that a copied stack is copied only once and into memory that is already in the cache. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"

enum {
    CHUNK_BYTES = 256 << 10 /* several of the largest records */
};

struct chunk {
    size_t users, size;
    struct chunk *next_spare;
    uint8_t bytes[CHUNK_BYTES];
};

struct waiting_record {
    uint64_t time_ns;
    const uint8_t *record;
    struct chunk *chunk;
};

typedef VECTOR(struct waiting_record) waiting_records;

/* Zeroed is empty. */
struct order {
    waiting_records waiting, scratch;
    uint64_t latest_ns;
    struct chunk *spare;
    size_t chunks_in_use, spare_count;
};

/* Returns an empty chunk, whose one user is the caller. */
struct chunk *order_take_chunk(struct order *order);
/* `chunk` may be NULL. */
void order_leave_chunk(struct order *order, struct chunk *chunk);

static inline void order_add(struct order *order, struct waiting_record record) {
    record.chunk->users++;
    order->latest_ns = MAX(order->latest_ns, record.time_ns);
    vector_push(&order->waiting, record);
}

/* Passes on the records up to a time, the earliest first; equal times keep their order. */
void order_release(struct order *order, uint64_t until_ns,
                   void (*apply)(void *context, const uint8_t *record), void *context);
/* The time up to which half of the waiting records lie. There must be one. */
uint64_t order_middle_time(struct order *order);
void order_free(struct order *order);
