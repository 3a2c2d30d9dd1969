/* A profile of its own that holds what a query selects, with its stacks as the query shapes them.
 */
#pragma once

#include "analysis/analysis.h"

/* It has every table that can serve the query, or the one of the query's metric; but no timeline.
 */
struct profile *extract_run(struct analysis *analysis, const struct query *query,
                            struct error *error);
