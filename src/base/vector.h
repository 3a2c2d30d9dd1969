/* Growable arrays. Zeroed is empty. Growing moves the items, so keep indexes, not pointers.
 * The macros evaluate their `vector` argument more than once. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

typedef VECTOR(uint32_t) vector_u32;
typedef VECTOR(int64_t) vector_i64;
/* Owns its texts when it is released with vector_free_texts(). */
typedef VECTOR(char *) vector_text;

/* Makes room for `wanted` items in all. */
#define vector_reserve(vector, wanted)                                                             \
    ((wanted) > (vector)->capacity                                                                 \
         ? (void)((vector)->items = vector_grow((vector)->items, &(vector)->capacity, (wanted),    \
                                                sizeof *(vector)->items))                          \
         : (void)0)

/* The value is computed before the vector grows, so it may read the vector. */
#define vector_push(vector, ...)                                                                   \
    do {                                                                                           \
        __typeof__(*(vector)->items) pushed_item = (__VA_ARGS__);                                  \
        vector_reserve(vector, (vector)->count + 1);                                               \
        (vector)->items[(vector)->count++] = pushed_item;                                          \
    } while (0)

/* Grows to at least `wanted` items; the new ones are zeroed. */
#define vector_extend(vector, wanted)                                                              \
    ((wanted) > (vector)->count || !(vector)->items                                                \
         ? (void)((vector)->items =                                                                \
                      vector_grow_zeroed((vector)->items, &(vector)->count, &(vector)->capacity,   \
                                         (wanted), sizeof *(vector)->items))                       \
         : (void)0)

/* Makes an empty vector a copy of another with the same kind of items. */
#define vector_copy(vector, from)                                                                  \
    ((void)((vector)->items = memory_copy((from)->items, (from)->count * sizeof *(from)->items),   \
            (vector)->count = (vector)->capacity = (from)->count))

#define vector_last(vector) ((vector)->items[(vector)->count - 1])

/* Declares `item`, a pointer to each item in turn. The body must not grow the vector. */
#define vector_each(item, vector)                                                                  \
    for (__typeof__(*(vector)->items) *item = (vector)->items;                                     \
         item && item < (vector)->items + (vector)->count; item++)

#define vector_sort(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare)               \
         : (void)0)

#define vector_free(vector)                                                                        \
    ((void)(free((vector)->items), (vector)->items = NULL,                                         \
            (vector)->count = (vector)->capacity = 0))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

int vector_compare_i64(const void *first, const void *second);
void vector_free_texts(vector_text *texts);

__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t wanted,
                                                   size_t item_size);
__attribute__((returns_nonnull)) void *
vector_grow_zeroed(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size);
