#include "base/pool.h"

#include <string.h>
#include <xxhash.h>

uint64_t pool_hash_bytes(const void *bytes, size_t size) {
    return XXH3_64bits(bytes, size);
}

string_id pool_intern(struct pool *pool, const char *text, size_t length) {
    length = length ? strnlen(text, length) : 0;
    if (!length)
        return 0;
    /* Texts whose whole hashes collide take the following keys. */
    for (uint64_t key = pool_hash_bytes(text, length);; key++) {
        uint32_t *id = map_insert(&pool->ids, key);
        if (!*id) {
            vector_push(&pool->texts, arena_text(&pool->arena, text, length));
            *id = (string_id)pool->texts.count;
            return *id;
        }
        const char *known = pool_text(pool, *id);
        if (strncmp(known, text, length) == 0 && !known[length])
            return *id;
    }
}

string_id pool_intern_text(struct pool *pool, const char *text) {
    return text ? pool_intern(pool, text, strlen(text)) : 0;
}

void pool_free(struct pool *pool) {
    arena_free(&pool->arena);
    vector_free(&pool->texts);
    map_free(&pool->ids);
}
