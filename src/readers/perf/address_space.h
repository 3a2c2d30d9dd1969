/* What one process has mapped, and the frame that each address of it stands for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "readers/perf/images.h"

struct address_space;
struct unwind_sample;

/* A mapping as the kernel announces it. */
struct region {
    uint64_t start, size, file_offset;
    const char *path;
    uint64_t inode, inode_generation; /* 0 when unknown */
    const uint8_t *build_id;          /* NULL when unknown */
    size_t build_id_size;
    bool is_data;            /* not executable */
    bool has_absolute_names; /* a JIT's symbol file, whose symbols are run-time addresses */
};

enum {
    ADDRESS_SPACE_KERNEL = INT32_MIN
};

/* `images` outlives the result. The kernel's space takes ADDRESS_SPACE_KERNEL for its pid. */
struct address_space *address_space_create(struct images *images, int64_t pid);
/* The space of a child that `parent` forked. */
struct address_space *address_space_fork(const struct address_space *parent, int64_t pid);
void address_space_free(struct address_space *space);

/* Replaces whatever the mapping overlaps. It is copied. */
void address_space_add(struct address_space *space, const struct region *region);
/* Reads a line of /proc/PID/maps, without its end. The region's path points into it. */
bool address_space_parse_line(const char *line, struct region *region);
/* Adds the executable mappings that one thread of a running process sees. Fails when there are none
 * to see, as once that thread has ended. */
bool address_space_read_proc(struct address_space *space, int64_t tid);
bool address_space_contains(const struct address_space *space, uint64_t address);

/* `address` is inside an instruction: for a caller, its return address less one. */
frame_id address_space_frame(struct address_space *space, uint64_t address);
/* The stack of these return addresses, the innermost first, as backtrace() gives them. */
callsite_id address_space_callsite(struct address_space *space, const uint64_t *return_addresses,
                                   size_t count);
/* Continues `parent` with addresses that are inside instructions, the innermost first. */
callsite_id address_space_extend(struct address_space *space, callsite_id parent,
                                 const uint64_t *addresses, size_t count);
/* Whether the address is in a file that could not be found. */
bool address_space_lacks_file(const struct address_space *space, uint64_t address);
/* Fills in how the unwinder finds code in this space. */
void address_space_prepare_unwind(struct address_space *space, struct unwind_sample *sample);
/* A JIT compiler reuses addresses, and may name code only after it has run: a JVM does as it exits.
 * `space` may be NULL. */
void address_space_refresh_jit_names(struct address_space *space);
