/* One table of interned data: from the ids that a producer chose to numbers of ours, 0 included. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "model/profile.h"
#include "proto/trace.pb-c.h"

static inline void interned_put(struct map *table, uint64_t iid, uint32_t value) {
    map_put(table, iid, value + 1);
}

/* Gives 0 for an id that is not there. */
static inline bool interned_find(const struct map *table, uint64_t iid, uint32_t *value) {
    uint32_t stored = map_get(table, iid);
    *value = stored ? stored - 1 : 0;
    return stored;
}

/* The same, where id 0 always stands for nothing unless the trace defines it. */
static inline bool interned_find_optional(const struct map *table, uint64_t iid, uint32_t *value) {
    return interned_find(table, iid, value) || !iid;
}

static inline void interned_put_strings(struct map *table, struct profile *profile,
                                        Trace__InternedString *const *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        interned_put(table, strings[i]->iid,
                     pool_intern(&profile->strings, (const char *)strings[i]->str.data,
                                 strings[i]->str.len));
}
