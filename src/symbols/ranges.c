#include "symbols/ranges.h"

#include "base/search.h"

bool ranges_add_code(ranges *all, uint64_t start, uint64_t end, size_t value) {
    if (start <= 1 || start >= end)
        return false;
    vector_push(all, (struct range){start, end, (uint32_t)value});
    return true;
}

static int compare_ranges(const void *left, const void *right) {
    const struct range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->value, b->value);
}

/* From the range at `position` - 1 outwards, the position of the first that ends after `address`.
 */
static size_t first_reaching(const ranges *all, size_t position, uint64_t address) {
    while (position && all->items[position - 1].end <= address)
        position = all->items[position - 1].enclosing;
    return position;
}

void ranges_finish(ranges *all) {
    vector_sort(all, compare_ranges);
    for (size_t i = 0; i < all->count; i++)
        all->items[i].enclosing = (uint32_t)first_reaching(all, i, all->items[i].start);
}

const struct range *ranges_find(const ranges *all, uint64_t address) {
    size_t position = search_after(all, start, address);
    position = first_reaching(all, position, address);
    return position ? &all->items[position - 1] : NULL;
}
