/* A growable run of bytes. Zeroed is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

struct buffer {
    uint8_t *bytes;
    size_t size, capacity;
};

/* Returns room for `more` bytes at the end. The caller adds what it used to `size`. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t more);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_byte(struct buffer *buffer, uint8_t byte);
/* As "%" PRId64 would, but several times faster. */
void buffer_append_integer(struct buffer *buffer, int64_t value);
PRINTF_LIKE(2) void buffer_format(struct buffer *buffer, const char *format, ...);
/* Drops the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);
/* The bytes with a NUL after them, valid until the next change. */
char *buffer_text(struct buffer *buffer);
/* The same, but the caller frees the text and the buffer is left empty. */
char *buffer_take_text(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
