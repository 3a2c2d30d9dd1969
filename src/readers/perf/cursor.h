/* Reads unaligned fields from a run of bytes. A read past the end gives zeros and sets `failed`,
 * so a parser checks once, after its last field. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline uint64_t load_u64(const uint8_t *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* Returns `count` items of `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t count, size_t size) {
    uint64_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > cursor->left) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *start = cursor->at;
    if (total)
        cursor->at += total;
    cursor->left -= total;
    return start;
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    const uint8_t *bytes = cursor_take(cursor, 1, sizeof(uint64_t));
    return bytes ? load_u64(bytes) : 0;
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    uint32_t value = 0;
    const uint8_t *bytes = cursor_take(cursor, 1, sizeof value);
    if (bytes)
        memcpy(&value, bytes, sizeof value);
    return value;
}

/* The next `size` bytes, as a cursor of their own. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size) {
    const uint8_t *start = cursor_take(cursor, size, 1);
    return (struct cursor){start, start ? size : 0, cursor->failed};
}

/* A text and its NUL; "" on failure. */
static inline const char *cursor_text(struct cursor *cursor) {
    size_t length = cursor->at ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const uint8_t *text = cursor_take(cursor, length + 1, 1);
    return text ? (const char *)text : "";
}
