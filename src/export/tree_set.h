/* A query's tree for each metric, for the formats that can hold several. */
#pragma once

#include "export/export.h"

typedef VECTOR(struct tree *) tree_set;

/* The query's own metric comes first. With `takes_all`, the others that can serve it follow. The
 * last tree knows every function. Free the set either way. */
bool tree_set_run(const struct export_request *request, bool takes_all, tree_set *trees,
                  struct error *error);
void tree_set_free(tree_set *trees);
