/* Binary searches over what a track holds. */
#pragma once

#include <string.h>

#include "model/timeline.h"

/* The index of the first item whose time, found at `times` in the first item, is at least
 * `time_ns`. */
static inline size_t search_time(const void *times, size_t stride, size_t count, int64_t time_ns) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        int64_t found_ns;
        memcpy(&found_ns, (const char *)times + middle * stride, sizeof found_ns);
        if (found_ns < time_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The same in a vector, by one of its items' fields. */
#define search_vector(vector, field, time_ns)                                                      \
    ((vector)->items                                                                               \
         ? search_time(&(vector)->items->field, sizeof *(vector)->items, (vector)->count, time_ns) \
         : 0)

static inline size_t search_slice_ending_from(const slice_lane *lane, int64_t time_ns) {
    return search_vector(lane, end_ns, time_ns);
}
