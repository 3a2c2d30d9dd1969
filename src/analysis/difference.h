/* Two trees with the same function ids, joined into one. */
#pragma once

#include "analysis/tree.h"

/* The weights of `before` are multiplied by `scale`. The result has no names. */
struct tree *difference_join(const struct tree *before, const struct tree *after,
                             long double scale);
