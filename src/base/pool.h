/* Interned strings. Zeroed is empty. Equal texts share an id, and 0 is the empty text. A text never
 * moves, so another thread may keep the pointer for as long as the pool lives. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"

typedef uint32_t string_id;

struct pool {
    struct arena arena;
    VECTOR(const char *) texts; /* by id - 1 */
    struct map ids;             /* by hash */
};

/* The text ends at its first NUL, if that comes before `length`. */
string_id pool_intern(struct pool *pool, const char *text, size_t length);
/* NULL counts as the empty text. */
string_id pool_intern_text(struct pool *pool, const char *text);

static inline const char *pool_text(const struct pool *pool, string_id id) {
    return id ? pool->texts.items[id - 1] : "";
}

/* One more than the highest id. */
static inline size_t pool_id_limit(const struct pool *pool) {
    return pool->texts.count + 1;
}

void pool_free(struct pool *pool);

uint64_t pool_hash_bytes(const void *bytes, size_t size);
