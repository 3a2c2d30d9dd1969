/* Reads DWARF's numbers. Reading past the end gives zeros, and leaves nothing to read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

struct dwarf_cursor {
    const uint8_t *at, *end;
    bool is_big_endian;
};

static inline size_t bytes_left(const struct dwarf_cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline struct dwarf_cursor take_bytes(struct dwarf_cursor *cursor, uint64_t size) {
    struct dwarf_cursor part = {cursor->at, cursor->at + MIN(size, bytes_left(cursor)),
                                cursor->is_big_endian};
    cursor->at = part.end;
    return part;
}

static inline uint64_t take_number(struct dwarf_cursor *cursor, size_t size) {
    struct dwarf_cursor part = take_bytes(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes_left(&part); i++)
        value = value << 8 | (part.is_big_endian ? part.at[i] : *(part.end - 1 - i));
    return value;
}

static inline uint64_t take_leb128(struct dwarf_cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; bytes_left(cursor) && shift < 64; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | UINT64_MAX << shift << 7 : value;
    }
    return value;
}
