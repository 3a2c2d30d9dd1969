/* The work that passes between a profile's thread and the thread that owns the binaries. */
#pragma once

#include "base/arena.h"
#include "symbols/lookup.h"

struct batch_module {
    module_id id;
    struct module module;
    struct binary_wanted wanted;
    /* The answer. */
    bool is_resolved;
    struct binary *binary;
    struct binary_facts facts;
    const char *reason; /* when there is no binary */
    uint64_t correction;
};

struct batch_frame {
    frame_id id;
    uint32_t module; /* an index into the batch's modules */
    uint64_t address;
    uint32_t first_place, place_count;
};

struct lookup_batch {
    struct lookup *lookup;
    uint64_t round; /* of the lookup, when the batch was collected */
    bool use_dwarf;
    VECTOR(struct batch_module) modules;
    VECTOR(struct batch_frame) frames;
    size_t resolved_count;
    code_places places; /* whose texts belong to the binaries */
    struct arena texts;
};

/* Returns the module's index in the batch. */
uint32_t batch_add_module(struct lookup_batch *batch, const struct profile *profile, module_id id);
void batch_free(struct lookup_batch *batch);
