/* Names for the C++ methods that DWARF gives no linkage name, as gcc does for lambdas and for
 * classes that are local to a file. Their own names, such as "operator()", would not tell them
 * apart. Zeroed is empty. */
#pragma once

#include <elfutils/libdw.h>

#include "base/pool.h"

struct members {
    struct pool texts;
    /* libdw cannot step from an entry to its parent, so the way is found from the unit's root. Each
     * entry on it has its inner scopes listed once, as their distances from it. */
    struct map list_ids; /* by the entry's address: index + 1 */
    VECTOR(vector_u32) lists;
};

/* The linkage name of a function or an inlined call; else for a method "Scope::Class::name", with a
 * class that has no name as "{lambda:LINE}"; else its own name, or "". It lasts as long as
 * `members` and the DWARF. */
const char *members_function_name(struct members *members, Dwarf_Die *function);
void members_free(struct members *members);
