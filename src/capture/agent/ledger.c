#include "capture/agent/ledger.h"

#include <math.h>

#include "base/numbers.h"

/* Estimates are kept in these parts of a byte or a block. Whole numbers make a free cancel its
 * allocation exactly, and what rounding leaves over at one dump is carried to the next. */
enum {
    PARTS = 1024
};

struct amount {
    int64_t bytes, count;
};

struct ledger_site {
    callsite_id callsite;
    bool has_changed;
    struct amount allocated, freed;
};

struct ledger_block {
    uint32_t site;
    struct amount weight;
};

static struct amount weigh(uint64_t size, int64_t interval_bytes) {
    if (size >= (uint64_t)interval_bytes || !size)
        return (struct amount){(int64_t)(size * PARTS), PARTS};
    double blocks = PARTS / -expm1(-(double)size / (double)interval_bytes);
    return (struct amount){round_to_integer(blocks * (double)size), round_to_integer(blocks)};
}

static void add_amount(struct amount *sum, struct amount more) {
    sum->bytes = saturating_add(sum->bytes, more.bytes);
    sum->count = saturating_add(sum->count, more.count);
}

static struct ledger_site *change_site(struct ledger *ledger, uint32_t index) {
    struct ledger_site *site = &ledger->sites.items[index];
    if (!site->has_changed)
        vector_push(&ledger->changed_sites, index);
    site->has_changed = true;
    return site;
}

static void release_block(struct ledger *ledger, uint32_t id) {
    const struct ledger_block *block = &ledger->blocks.items[id - 1];
    add_amount(&change_site(ledger, block->site)->freed, block->weight);
    vector_push(&ledger->spare_blocks, id);
}

void ledger_allocate(struct ledger *ledger, uint64_t address, uint64_t size, callsite_id callsite) {
    uint32_t *site_id = map_insert(&ledger->site_ids, callsite);
    if (!*site_id) {
        vector_push(&ledger->sites, (struct ledger_site){callsite});
        *site_id = (uint32_t)ledger->sites.count;
    }
    struct ledger_block block = {*site_id - 1, weigh(size, ledger->interval_bytes)};
    add_amount(&change_site(ledger, block.site)->allocated, block.weight);

    uint32_t *id = map_insert(&ledger->block_ids, address);
    /* The address is in use again, so its earlier block was freed unseen. */
    if (*id)
        release_block(ledger, *id);
    if (!ledger->spare_blocks.count) {
        vector_push(&ledger->blocks, block);
        *id = (uint32_t)ledger->blocks.count;
    } else {
        *id = ledger->spare_blocks.items[--ledger->spare_blocks.count];
        ledger->blocks.items[*id - 1] = block;
    }
}

void ledger_release(struct ledger *ledger, uint64_t address) {
    uint32_t id = map_remove(&ledger->block_ids, address);
    if (id)
        release_block(ledger, id);
}

void ledger_release_all(struct ledger *ledger) {
    for (size_t i = 0; i < ledger->block_ids.capacity; i++)
        if (ledger->block_ids.slots[i].value)
            release_block(ledger, ledger->block_ids.slots[i].value);
    map_clear(&ledger->block_ids);
}

static int64_t take_whole(int64_t *parts) {
    int64_t whole = saturating_add(*parts, PARTS / 2) / PARTS;
    *parts -= whole * PARTS;
    return whole;
}

void ledger_dump(struct ledger *ledger, struct profile *profile, int64_t pid, int64_t time_ns) {
    if (!ledger->sites.count)
        return;
    struct samples *changes = heap_changes(profile);
    thread_id thread = tasks_thread_in(&profile->tasks, pid, pid);
    vector_each (index, &ledger->changed_sites) {
        struct ledger_site *site = &ledger->sites.items[*index];
        int64_t values[HEAP_COLUMN_COUNT];
        values[HEAP_ALLOCATED_BYTES] = take_whole(&site->allocated.bytes);
        values[HEAP_ALLOCATED_COUNT] = take_whole(&site->allocated.count);
        values[HEAP_NET_BYTES] = values[HEAP_ALLOCATED_BYTES] - take_whole(&site->freed.bytes);
        values[HEAP_NET_COUNT] = values[HEAP_ALLOCATED_COUNT] - take_whole(&site->freed.count);
        samples_add(changes, (struct sample){time_ns, thread, site->callsite}, values);
        site->has_changed = false;
    }
    ledger->changed_sites.count = 0;
    vector_push(&profile->heap_dumps,
                (struct heap_dump){time_ns, tasks_process(&profile->tasks, pid),
                                   profile_intern(profile, "libc.malloc"), ledger->interval_bytes});
}

void ledger_free(struct ledger *ledger) {
    vector_free(&ledger->sites);
    vector_free(&ledger->blocks);
    map_free(&ledger->site_ids);
    map_free(&ledger->block_ids);
    vector_free(&ledger->changed_sites);
    vector_free(&ledger->spare_blocks);
}
