/* The entries of a DWARF tree that have code, found by address. Zeroed is empty. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/ranges.h"

enum scope_search {
    SCOPES_OUTER_FUNCTIONS, /* skips types and bodies, which are nearly all of a unit */
    SCOPES_ALL_FUNCTIONS,   /* also those defined within them, as gcc's lambdas are */
    SCOPES_INLINED_CALLS,
};

struct scope {
    Dwarf_Die entry;
    uint32_t caller; /* index + 1 of the inlined call that this one is in; else 0 */
    /* These are for the user of the scopes to fill in. */
    uint32_t call_line;
    const char *name, *call_file;
    struct scopes *inlined; /* from malloc */
};

struct scopes {
    VECTOR(struct scope) all;
    ranges ranges;
};

/* Adds those below `root`. */
void scopes_read(struct scopes *scopes, Dwarf_Die *root, enum scope_search search);
/* The inmost one, or NULL. */
struct scope *scopes_find(const struct scopes *scopes, uint64_t address);
void scopes_free(struct scopes *scopes);

/* Adds the entry's code with this value, and says whether it has any. */
bool scopes_add_ranges(ranges *all, Dwarf_Die *entry, size_t value);
