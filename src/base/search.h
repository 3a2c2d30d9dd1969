/* Binary search. */
#pragma once

#include <stddef.h>

/* The first `index` below `count` for which `condition` holds, else `count`. The condition names
 * `index`, and once it holds for one, it holds for all that follow. */
#define search_first(index, count, condition)                                                      \
    __extension__({                                                                                \
        size_t search_low = 0, search_high = (count);                                              \
        while (search_low < search_high) {                                                         \
            size_t index = search_low + (search_high - search_low) / 2;                            \
            if (condition)                                                                         \
                search_high = index;                                                               \
            else                                                                                   \
                search_low = (index) + 1;                                                          \
        }                                                                                          \
        search_low;                                                                                \
    })

/* In a vector that is sorted by `field`: the index of the first item in which that is at least
 * `value`, or is above it; else the count. Both arguments are evaluated more than once. */
#define search_from(vector, field, value)                                                          \
    search_first(search_index, (vector)->count, (vector)->items[search_index].field >= (value))
#define search_after(vector, field, value)                                                         \
    search_first(search_index, (vector)->count, (vector)->items[search_index].field > (value))
