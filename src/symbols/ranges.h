/* Binary search in arrays of structs that begin with a 64-bit start, and are sorted by it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"

/* How many items start at or before the address. */
static inline size_t count_starts_up_to(const void *items, size_t count, size_t item_size,
                                        uint64_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static inline int compare_starts(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
