/* Allocation that does not return when it fails: the program says so and exits with status 1. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Everything here is released with free(). */
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *memory_text(const char *text);
/* Copies exactly `length` bytes and adds a NUL. */
__attribute__((returns_nonnull)) char *memory_text_sized(const char *text, size_t length);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *memory_format(const char *format, ...);

/* Passes on what a library allocated, and exits when that is NULL. */
__attribute__((returns_nonnull)) void *memory_check(void *block);

/* Gives the heap's free pages back to the system. Any thread may call it. */
void memory_trim(void);

/* Says that memory has run out, and exits. */
_Noreturn void memory_give_up(const char *reason);
/* `restore` runs before the message is printed, on whichever thread ran out. */
void memory_on_exhaustion(void (*restore)(void));
