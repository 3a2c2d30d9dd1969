/* The sampled blocks that are live in one process, and what each call stack has allocated and freed
 * since the last dump. Zeroed, but for the interval, is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/profile.h"

struct ledger {
    int64_t interval_bytes;
    VECTOR(struct ledger_site) sites;
    VECTOR(struct ledger_block) blocks;
    struct map site_ids, block_ids; /* by callsite and by address: an index + 1 */
    vector_u32 changed_sites, spare_blocks;
};

/* A sample stands for as many blocks as makes the expected totals the true ones. */
void ledger_allocate(struct ledger *ledger, uint64_t address, uint64_t size, callsite_id callsite);
/* An address that is not live is ignored. */
void ledger_release(struct ledger *ledger, uint64_t address);
void ledger_release_all(struct ledger *ledger);
/* Adds a dump and its rows to the profile, once anything has been allocated. */
void ledger_dump(struct ledger *ledger, struct profile *profile, int64_t pid, int64_t time_ns);
void ledger_free(struct ledger *ledger);
