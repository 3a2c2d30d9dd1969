/* One table of interned data: from the ids that a producer chose to numbers of ours. Zeroed is
 * empty. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "model/profile.h"
#include "proto/trace.pb-c.h"

/* Most producers count their ids up from 1, and an array of those stays in the cache where a hash
 * map does not. The array is never much longer than the number of entries. */
struct interned {
    vector_u32 dense; /* by id, the value + 1 */
    struct map sparse;
    size_t put_count;
};

void interned_put(struct interned *table, uint64_t iid, uint32_t value);
void interned_put_strings(struct interned *table, struct profile *profile,
                          Trace__InternedString *const *strings, size_t count);
void interned_remove(struct interned *table, uint64_t iid);
void interned_free(struct interned *table);

/* Gives 0 for an id that is not there. */
static inline bool interned_find(const struct interned *table, uint64_t iid, uint32_t *value) {
    uint32_t stored =
        iid < table->dense.count ? table->dense.items[iid] : map_get(&table->sparse, iid);
    *value = stored ? stored - 1 : 0;
    return stored;
}

/* The same, where id 0 stands for nothing unless the trace defines it. */
static inline bool interned_find_optional(const struct interned *table, uint64_t iid,
                                          uint32_t *value) {
    return interned_find(table, iid, value) || !iid;
}
