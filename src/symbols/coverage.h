/* Which frames still have no name, and what that says of each module. Zeroed is empty. */
#pragma once

#include "model/profile.h"

struct module_coverage {
    size_t frame_count;
    vector_u32 unnamed;
    bool is_sought;
    bool has_file, is_stripped;
    string_id file, reason;
};

struct coverage {
    VECTOR(struct module_coverage) modules;
    uint64_t names_version; /* when `unnamed` was last sifted */
};

bool coverage_is_named(const struct stacks *stacks, frame_id id);
struct module_coverage *coverage_of(struct coverage *coverage, module_id id);
void coverage_add_frame(struct coverage *coverage, const struct stacks *stacks, frame_id id);
/* Sets each module's state, and restates the `missing-symbols` finding. */
void coverage_publish(struct coverage *coverage, struct profile *profile);
void coverage_free(struct coverage *coverage);
