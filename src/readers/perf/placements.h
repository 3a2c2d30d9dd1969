/* What is mapped where, as a balanced tree. A forked process shares its parent's, and a change
 * copies only the nodes on its path, so that forks times mappings cost no memory. NULL is the empty
 * set. */
#pragma once

#include "readers/perf/images_state.h"

struct placements;

/* Returns `set`, which must now be released once more. */
struct placements *placements_share(struct placements *set);
void placements_release(struct placements *set);
/* Takes `set` over, and returns it with `added` in place of whatever that overlaps. */
struct placements *placements_add(struct placements *set, const struct placement *added);
/* One of those that overlap the addresses from `first` to `last`, or NULL. It is valid until the
 * next change. */
const struct placement *placements_find(const struct placements *set, uint64_t first,
                                        uint64_t last);
