#include "base/arena.h"

#include <string.h>

#include "base/memory.h"

enum {
    FIRST_BLOCK_BYTES = 4096,
    LARGEST_BLOCK_BYTES = 4 << 20
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

void arena_add_block(struct arena *arena, size_t size) {
    size_t usual = arena->blocks ? arena->blocks->size * 2 : FIRST_BLOCK_BYTES;
    size = MAX(size, MIN(usual, LARGEST_BLOCK_BYTES));
    struct arena_block *block = memory_resize(NULL, sizeof *block + size, 1);
    *block = (struct arena_block){arena->blocks, size};
    *arena = (struct arena){block, block->bytes, size};
}

char *arena_text(struct arena *arena, const char *text, size_t length) {
    char *copy = arena_allocate(arena, length + 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

static void free_blocks(struct arena_block *block) {
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reset(struct arena *arena) {
    struct arena_block *newest = arena->blocks;
    if (!newest)
        return;
    free_blocks(newest->older);
    newest->older = NULL;
    *arena = (struct arena){newest, newest->bytes, newest->size};
}

void arena_free(struct arena *arena) {
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}
