#include "base/vector.h"

#include <string.h>

/* Large blocks grow by remapping, and their unused end is never touched, so it costs nothing. */
void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    *capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
    return memory_resize(items, *capacity, item_size);
}

void *vector_grow_zeroed(void *items, size_t *count, size_t *capacity, size_t wanted,
                         size_t item_size) {
    if (wanted > *capacity || !items)
        items = vector_grow(items, capacity, wanted, item_size);
    memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return items;
}

void vector_free_texts(vector_text *texts) {
    vector_each (text, texts)
        free(*text);
    vector_free(texts);
}

int vector_compare_i64(const void *first, const void *second) {
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}
