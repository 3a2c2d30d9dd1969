/* A bump allocator. Zeroed is empty. What it returns never moves, and is released all at once. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

void arena_add_block(struct arena *arena, size_t size);

/* Not zeroed; aligned to 8. */
static inline void *arena_allocate(struct arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->left)
        arena_add_block(arena, size);
    void *block = arena->next;
    arena->next += size;
    arena->left -= size;
    return block;
}

/* Copies `length` bytes and adds a NUL. */
char *arena_text(struct arena *arena, const char *text, size_t length);
/* Forgets every allocation, and keeps the newest block for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
