/* The part of a tree that is worth showing when there is room for only so many nodes. */
#pragma once

#include "analysis/tree.h"
#include "base/map.h"

/* Adds the `limit` heaviest nodes below the root to `chosen`, and expands no others. Returns the
 * size of the lightest. */
int64_t heaviest_choose(struct tree *tree, size_t limit, struct map *chosen);
