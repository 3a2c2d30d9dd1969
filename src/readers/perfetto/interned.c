#include "readers/perfetto/interned.h"

enum {
    SLOTS_PER_ENTRY = 8
};

static void lengthen(struct interned *table, size_t length) {
    vector_extend(&table->dense, length);
    struct map old = table->sparse;
    table->sparse = (struct map){0};
    map_reserve(&table->sparse, old.count);
    for (size_t i = 0; i < old.capacity; i++) {
        struct map_slot slot = old.slots[i];
        if (slot.value && slot.key < length)
            table->dense.items[slot.key] = slot.value;
        else if (slot.value)
            map_put(&table->sparse, slot.key, slot.value);
    }
    map_free(&old);
}

void interned_put(struct interned *table, uint64_t iid, uint32_t value) {
    table->put_count++;
    if (iid >= table->dense.count && iid < table->put_count * SLOTS_PER_ENTRY)
        lengthen(table, MAX(iid + 1, 2 * table->dense.count));
    if (iid < table->dense.count)
        table->dense.items[iid] = value + 1;
    else
        map_put(&table->sparse, iid, value + 1);
}

void interned_put_strings(struct interned *table, struct profile *profile,
                          Trace__InternedString *const *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        interned_put(table, strings[i]->iid,
                     pool_intern(&profile->strings, (const char *)strings[i]->str.data,
                                 strings[i]->str.len));
}

void interned_remove(struct interned *table, uint64_t iid) {
    if (iid < table->dense.count)
        table->dense.items[iid] = 0;
    else
        map_remove(&table->sparse, iid);
}

void interned_free(struct interned *table) {
    vector_free(&table->dense);
    map_free(&table->sparse);
    table->put_count = 0;
}
