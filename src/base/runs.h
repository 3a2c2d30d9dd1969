/* A stable sort for items that come in a few long runs that are in order already, such as one from
 * each CPU. It merges the runs in pairs, so sorted items cost one pass. It is inlined along
 * with its comparison. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/vector.h"

typedef bool runs_precedes(const void *first, const void *second);

/* Sorts a vector. `spare` is one of the same type, which it uses for room and may swap with it. */
#define runs_sort(vector, spare, precedes)                                                         \
    do {                                                                                           \
        size_t runs_count = (vector)->count, runs_size = sizeof *(vector)->items;                  \
        while (runs_end((vector)->items, runs_count, runs_size, 0, precedes) < runs_count) {       \
            vector_reserve(spare, runs_count);                                                     \
            runs_merge((spare)->items, (vector)->items, runs_count, runs_size, precedes);          \
            __typeof__(*(vector)) runs_merged = *(spare);                                          \
            *(spare) = *(vector);                                                                  \
            *(vector) = runs_merged;                                                               \
            (vector)->count = runs_count;                                                          \
        }                                                                                          \
    } while (0)

__attribute__((always_inline)) static inline size_t
runs_end(const void *items, size_t count, size_t size, size_t start, runs_precedes *precedes) {
    const char *bytes = items;
    size_t end = MIN(start + 1, count);
    while (end < count && !precedes(bytes + end * size, bytes + (end - 1) * size))
        end++;
    return end;
}

__attribute__((always_inline)) static inline void
runs_merge(void *out, const void *items, size_t count, size_t size, runs_precedes *precedes) {
    const char *bytes = items;
    for (size_t next = 0; next < count;) {
        size_t left = next, middle = runs_end(items, count, size, left, precedes);
        size_t right = middle, end = runs_end(items, count, size, middle, precedes);
        for (; next < end; next++) {
            bool takes_right = left == middle ||
                               (right < end && precedes(bytes + right * size, bytes + left * size));
            memcpy((char *)out + next * size, bytes + (takes_right ? right++ : left++) * size,
                   size);
        }
    }
}
