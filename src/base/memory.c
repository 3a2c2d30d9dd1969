#include "base/memory.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*_Atomic restore_on_exhaustion)(void);

void memory_on_exhaustion(void (*restore)(void)) {
    restore_on_exhaustion = restore;
}

void *memory_check(void *block) {
    if (block)
        return block;
    void (*restore)(void) = restore_on_exhaustion;
    if (restore)
        restore();
    fputs("stacktop: out of memory: this input needs more than the process may use.\n", stderr);
    _exit(1);
}

void *memory_zeroed(size_t count, size_t size) {
    return memory_check(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return memory_check(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

void *memory_copy(const void *bytes, size_t size) {
    void *copy = memory_resize(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *memory_text(const char *text) {
    return memory_check(strdup(text));
}

char *memory_text_sized(const char *text, size_t length) {
    char *copy = memory_resize(NULL, length + 1, 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *memory_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_check(length < 0 ? NULL : text);
}
