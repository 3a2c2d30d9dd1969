/* What is mapped where, as a balanced tree. A forked process shares its parent's until either of
 * them maps something. NULL is the empty set. */
#pragma once

#include "readers/perf/images_state.h"

struct placements;

struct placements *placements_share(struct placements *set);
void placements_release(struct images *images, struct placements *set);
/* Returns the set to use from now on. `*has_replaced` says whether anything was there before. */
struct placements *placements_add(struct images *images, struct placements *set,
                                  struct placement added, bool *has_replaced);
/* Valid until the next change; NULL when nothing is mapped there. */
const struct placement *placements_find(const struct placements *set, uint64_t address);
