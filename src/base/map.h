/* A hash map from any 64-bit key to a non-zero 32-bit id. Zeroed is empty. Larger values live in a
 * vector that the id indexes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct __attribute__((packed, aligned(4))) map_slot {
    uint64_t key;
    uint32_t value; /* 0 marks a free slot */
};

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

static inline uint64_t map_hash(uint64_t key) {
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
    key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9;
    return key ^ key >> 32;
}

static inline uint64_t map_pair(uint32_t high, uint32_t low) {
    return high * (UINT64_C(1) << 32) + low;
}

/* The slot that holds `key`, or the free one where it belongs. The map must have slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key) {
    size_t mask = map->capacity - 1;
    size_t index = map_hash(key) & mask;
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & mask;
    return &map->slots[index];
}

/* Returns 0 for a key that is absent. */
static inline uint32_t map_get(const struct map *map, uint64_t key) {
    return map->count ? map_probe(map, key)->value : 0;
}

/* Makes room for `count` keys in all. */
void map_reserve(struct map *map, size_t count);

/* Returns where the key's value lives, until the next insertion. It holds 0 for a new key, and the
 * caller must then store a non-zero value. */
static inline uint32_t *map_insert(struct map *map, uint64_t key) {
    if (!map->slots || map->count * 4 >= map->capacity * 3)
        map_reserve(map, map->count + 1);
    struct map_slot *slot = map_probe(map, key);
    if (!slot->value) {
        slot->key = key;
        map->count++;
    }
    return &slot->value;
}

static inline void map_put(struct map *map, uint64_t key, uint32_t value) {
    *map_insert(map, key) = value;
}

/* Returns the value that the key had, or 0. */
uint32_t map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_free(struct map *map);
