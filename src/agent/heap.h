/* The C library's allocation functions, in front of whichever allocator the program has. */
#pragma once

#include <stddef.h>

/* Finds that allocator. It happens by itself if an allocation comes first. */
void heap_resolve(void);
/* Puts the functions in front, where the agent was attached or was preloaded after an allocator. */
void heap_redirect(void);
/* A block that is not recorded, for free(). */
void *heap_allocate_unseen(size_t size);
