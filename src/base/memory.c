#include "base/memory.h"

#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void (*_Atomic restore_on_exhaustion)(void);

void memory_on_exhaustion(void (*restore)(void)) {
    restore_on_exhaustion = restore;
}

void memory_give_up(const char *reason) {
    void (*restore)(void) = restore_on_exhaustion;
    if (restore)
        restore();
    fprintf(stderr, "stacktop: out of memory: %s\n", reason);
    _exit(1);
}

void *memory_check(void *block) {
    if (!block)
        memory_give_up("this input needs more than the process may use. See 'ulimit -v'.");
    return block;
}

/* Large arrays and hash maps are read at random, so with small pages most of their time goes to
 * page faults and TLB misses. The advice covers the whole mapping, which can then still be
 * remapped. */
static void *prefer_huge_pages(void *block, size_t size) {
    enum {
        LEAST_BYTES = 4 << 20
    };
    if (size >= LEAST_BYTES) {
        size_t lead = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size) {
    return prefer_huge_pages(memory_check(calloc(MAX(count, 1), MAX(size, 1))), count * size);
}

void *memory_resize(void *block, size_t count, size_t size) {
    return prefer_huge_pages(memory_check(reallocarray(block, MAX(count, 1), MAX(size, 1))),
                             count * size);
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

/* Where another allocator stands in for glibc's, as tcmalloc and the sanitizers do, the first
 * malloc_trim() is what sets up glibc's heap. That takes no lock, and a second caller crashes. */
void memory_trim(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    malloc_trim(0);
    pthread_mutex_unlock(&lock);
}
