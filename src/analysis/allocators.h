/* Which functions belong to a memory allocator. */
#pragma once

#include "analysis/tree.h"

enum allocator_part {
    ALLOCATOR_NONE,
    ALLOCATOR_WRAPPER, /* part of it when it leads only into the allocator */
    ALLOCATOR_ENTRY,   /* part of it, with whatever it calls */
};

enum allocator_part allocators_classify(const struct function *function);
