/* Chooses allocations to record, and remembers them until they are freed. The inline functions are
 * all that an allocation which is not chosen costs.
 *
 * An allocation of at least the interval is always chosen. Smaller ones are chosen when they cover
 * a point of a Poisson process over the thread's bytes, so with probability
 * 1 - exp(-size / interval), which the recorder divides by. */
#pragma once

#include "agent/channel.h"

enum {
    SAMPLER_ADDRESS_BITS = 48,
    SAMPLER_REGION_BITS = 30,
    SAMPLER_GRAIN_BITS = 3, /* no two blocks start within the same 8 bytes */
    SAMPLER_REGIONS = 1 << (SAMPLER_ADDRESS_BITS - SAMPLER_REGION_BITS),
    SAMPLER_REGION_WORDS = 1 << (SAMPLER_REGION_BITS - SAMPLER_GRAIN_BITS - 6),
};

struct sampler_thread {
    size_t bytes_left;     /* until the next point */
    size_t interval_bytes; /* 0 until the thread has drawn a point */
    uint64_t random;
    bool is_busy;
};

extern PER_THREAD struct sampler_thread sampler_thread;
/* A bit for each address at which a recorded block starts. It is exact, so other frees need no
 * lock and no message, and it is as cache-friendly as the heap that it mirrors. */
extern _Atomic uint64_t *_Atomic sampler_regions[SAMPLER_REGIONS];

/* Counts an allocation and returns true, unless sampler_record() has to see it. */
static inline bool sampler_skips(size_t size) {
    if (!LIKELY(size < sampler_thread.bytes_left && size < sampler_thread.interval_bytes))
        return false;
    sampler_thread.bytes_left -= size;
    return true;
}

static inline _Atomic uint64_t *_Atomic *sampler_region_of(const void *block) {
    return &sampler_regions[((uintptr_t)block >> SAMPLER_REGION_BITS) % SAMPLER_REGIONS];
}

static inline size_t sampler_word_of(const void *block) {
    return ((uintptr_t)block >> (SAMPLER_GRAIN_BITS + 6)) % SAMPLER_REGION_WORDS;
}

static inline uint64_t sampler_bit_of(const void *block) {
    return UINT64_C(1) << ((uintptr_t)block >> SAMPLER_GRAIN_BITS) % 64;
}

static inline bool sampler_holds(const void *block) {
    _Atomic uint64_t *region = atomic_load_explicit(sampler_region_of(block), memory_order_acquire);
    return region && atomic_load_explicit(&region[sampler_word_of(block)], memory_order_relaxed) &
                         sampler_bit_of(block);
}

/* For an allocation that was not skipped. Returns `block`, which may be NULL. */
void *sampler_record(void *block, size_t size);
/* For a block that it holds, before the allocator can hand the address out again. */
void sampler_release(void *block);

/* The same in two steps around a reallocation, which may fail and leave the block alive. */
struct record sampler_begin_release(void *block);
void sampler_end_release(const struct record *record, void *block, bool is_released);

/* Gives the calling thread a new run of random numbers, so that a child's differ. */
void sampler_reseed(void);
/* Lets go of every block. */
void sampler_forget(void);
