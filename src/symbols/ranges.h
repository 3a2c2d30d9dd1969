/* Finding an address among ranges. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"

struct range {
    uint64_t start, end;
    uint32_t value;
    uint32_t enclosing; /* index + 1 of the nearest earlier range that reaches this one */
};

/* Ranges that may nest. Of those that start together, the one with the highest value is inmost. */
typedef VECTOR(struct range) ranges;

/* Leaves out, and returns false for, code that the linker discarded. That is moved to address 0 or
 * 1, where it overlaps code that was kept. */
bool ranges_add_code(ranges *all, uint64_t start, uint64_t end, size_t value);
/* Call it after the last push, and before the first search. */
void ranges_finish(ranges *all);
/* The inmost range that holds the address, or NULL. */
const struct range *ranges_find(const ranges *all, uint64_t address);
