#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/vector.h"

uint8_t *buffer_reserve(struct buffer *buffer, size_t more) {
    if (!buffer->bytes || more > buffer->capacity - buffer->size)
        buffer->bytes = vector_grow(buffer->bytes, &buffer->capacity, buffer->size + more, 1);
    return buffer->bytes + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    if (!size)
        return;
    memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

void buffer_append_text(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_byte(struct buffer *buffer, uint8_t byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

void buffer_append_integer(struct buffer *buffer, int64_t value) {
    char digits[20], *first = digits + sizeof digits;
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + size % 10);
    while (size /= 10);
    if (value < 0)
        *--first = '-';
    buffer_append(buffer, first, (size_t)(digits + sizeof digits - first));
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    for (size_t room = 128;;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf((char *)buffer_reserve(buffer, room), room, format, arguments);
        va_end(arguments);
        if (length < 0)
            return;
        if ((size_t)length < room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

void buffer_consume(struct buffer *buffer, size_t size) {
    if (!size)
        return;
    buffer->size -= size;
    memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

char *buffer_text(struct buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return (char *)buffer->bytes;
}

char *buffer_take_text(struct buffer *buffer) {
    char *text = buffer_text(buffer);
    *buffer = (struct buffer){0};
    return text;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
