#include "agent/sampler.h"

#include <errno.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/stack.h"

#define REGION_BYTES (SAMPLER_REGION_WORDS * sizeof(uint64_t))

PER_THREAD struct sampler_thread sampler_thread;
_Atomic uint64_t *_Atomic sampler_regions[SAMPLER_REGIONS];

static _Atomic uint64_t streams_started;

static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* The gap is exponential. Rounding it up makes a whole size reach it just as often. */
static void draw_point(struct sampler_thread *thread) {
    thread->random += 0x9e3779b97f4a7c15;
    double uniform = (double)((scramble(thread->random) >> 11) + 1) * 0x1p-53;
    double gap = -log(uniform) * (double)thread->interval_bytes;
    thread->bytes_left = thread->interval_bytes == 1 ? 0 : (size_t)gap + 1;
}

static bool chooses(struct sampler_thread *thread, size_t size) {
    if (thread->interval_bytes != agent_settings.interval_bytes) {
        thread->interval_bytes = agent_settings.interval_bytes;
        thread->random = scramble(agent_settings.seed + scramble(streams_started++));
        draw_point(thread);
    }
    if (sampler_skips(size))
        return false;
    if (size < thread->interval_bytes)
        draw_point(thread);
    return true;
}

/* NULL when there is no memory for the block's region. */
static _Atomic uint64_t *word_for(const void *block) {
    _Atomic uint64_t *region = *sampler_region_of(block);
    if (!region) {
        _Atomic uint64_t *fresh = agent_map_private(REGION_BYTES);
        if (!fresh)
            return NULL;
        if (atomic_compare_exchange_strong(sampler_region_of(block), &region, fresh))
            region = fresh;
        else
            syscall(SYS_munmap, fresh, REGION_BYTES);
    }
    return &region[sampler_word_of(block)];
}

static void hold(const void *block) {
    atomic_fetch_or_explicit(word_for(block), sampler_bit_of(block), memory_order_relaxed);
}

void *sampler_record(void *block, size_t size) {
    struct sampler_thread *thread = &sampler_thread;
    if (!block || thread->is_busy)
        return block;
    thread->is_busy = true;
    if (agent_is_recording() && agent_settings.interval_bytes && chooses(thread, size)) {
        int saved_errno = errno;
        uint64_t fields[] = {(uintptr_t)block, size};
        if (!word_for(block))
            channel_count_dropped(RECORD_ALLOCATION);
        else if (!channel_drops_early() &&
                 stack_send(RECORD_ALLOCATION, fields, sizeof fields, NULL))
            hold(block);
        errno = saved_errno;
    }
    thread->is_busy = false;
    return block;
}

struct record sampler_begin_release(void *block) {
    atomic_fetch_and_explicit(word_for(block), ~sampler_bit_of(block), memory_order_relaxed);
    struct record record = {0};
    uint64_t address = (uintptr_t)block;
    if (channel_begin(&record, RECORD_FREE, 1, true))
        channel_put(&record, &address, sizeof address);
    return record;
}

void sampler_end_release(const struct record *record, void *block, bool is_released) {
    if (!is_released)
        hold(block);
    if (record->ring)
        channel_commit(record, is_released ? RECORD_FREE : RECORD_NOTHING);
}

void sampler_release(void *block) {
    struct record record = sampler_begin_release(block);
    sampler_end_release(&record, block, true);
}

void sampler_reseed(void) {
    streams_started = (uint64_t)syscall(SYS_getpid) << 32;
    sampler_thread.interval_bytes = 0;
}

void sampler_forget(void) {
    for (size_t i = 0; i < SAMPLER_REGIONS; i++)
        if (sampler_regions[i])
            agent_wipe(sampler_regions[i], REGION_BYTES);
}
