/* Every function that an analysis has met, under the name that is shown. It only grows, so ids and
 * texts hold for the analysis's life. */
#pragma once

#include "analysis/tree.h"
#include "base/pool.h"

struct functions {
    struct pool texts;
    VECTOR(struct function) entries;
    struct map ids;
    bool is_by_name; /* the module plays no part, as the two sides of a difference need */
};

void functions_init(struct functions *functions, bool is_by_name);
void functions_free(struct functions *functions);

/* Both texts are in `texts`. A new function has no file. */
function_id functions_intern(struct functions *functions, string_id name, string_id module,
                             uint32_t flags);
/* The same for a function that is made up, such as a thread. */
PRINTF_LIKE(3)
function_id functions_invent(struct functions *functions, uint32_t flags, const char *format, ...);
