#include "base/map.h"

#include <string.h>

#include "base/memory.h"

void map_reserve(struct map *map, size_t count) {
    size_t capacity = MAX(map->capacity, 8);
    while (count * 4 > capacity * 3)
        capacity *= 2;
    if (capacity == map->capacity)
        return;
    struct map old = *map;
    map->slots = memory_zeroed(capacity, sizeof *map->slots);
    map->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *map_probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint32_t map_remove(struct map *map, uint64_t key) {
    if (!map->count)
        return 0;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(map_probe(map, key) - map->slots);
    uint32_t value = map->slots[hole].value;
    if (!value)
        return 0;
    /* Later keys of the run move back into the hole, so that probes need no tombstones. */
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        size_t home = map_hash(map->slots[i].key) & mask;
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
    return value;
}

void map_clear(struct map *map) {
    /* A map that was once large must not make every later clearing slow. */
    if (map->count < map->capacity / 8)
        map_free(map);
    else if (map->slots)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void map_free(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}
