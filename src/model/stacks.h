/* Code and call stacks: modules, frames in them, and stacks as a prefix tree.
 * Every id indexes its vector, and item 0 of each stands for "none". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/edges.h"
#include "base/pool.h"
#include "base/vector.h"

typedef uint32_t module_id;
typedef uint32_t frame_id;
typedef uint32_t callsite_id;

/* What the addresses of a module's frames mean. */
enum module_addresses {
    ADDRESSES_NONE,        /* nothing that can be looked up: dex, JIT code, text formats */
    ADDRESSES_VIRTUAL,     /* virtual addresses of the ELF file */
    ADDRESSES_FILE_OFFSET, /* offsets in the ELF file */
    ADDRESSES_PERFETTO,    /* rel_pc: virtual, but for a correction from the mapping below */
    ADDRESSES_KERNEL,      /* run-time addresses of the kernel */
};

enum module_symbols {
    SYMBOLS_NOT_SOUGHT,
    SYMBOLS_EMBEDDED, /* the profile brought the names */
    SYMBOLS_FOUND,    /* from `symbol_file` */
    SYMBOLS_MISSING,  /* `symbol_note` says why */
};

struct module {
    string_id path;
    string_id name;     /* as it is shown; at first the path's last part */
    string_id build_id; /* lower-case hex */
    enum module_addresses addresses;
    /* The path may name a file on this machine, which can be tried even with no build id. */
    bool is_local;
    uint64_t load_bias, start_offset, exact_offset; /* for ADDRESSES_PERFETTO */
    enum module_symbols symbols;
    string_id symbol_file, symbol_note;
};

/* A place in the source. The name is as the file has it, so it may be mangled. */
struct location {
    string_id name, file;
    uint32_t line;
};

enum frame_flags {
    FRAME_KERNEL = 1,
    FRAME_JAVA = 2,        /* an R8 mapping applies to its name */
    FRAME_INTERPRETER = 4, /* hidden unless the query shows the interpreter */
    FRAME_INLINED = 8,     /* came as a frame of its own, and was inlined into its caller */
    FRAME_SLICE = 16,      /* stands for a slice, and not for code */
};

struct frame {
    uint64_t address; /* of a caller: inside the call instruction */
    module_id module;
    uint32_t flags;
    struct location given; /* what it came with */
    /* Better names in `locations`: the real function first, then those inlined into it. */
    uint32_t first_location, location_count;
};

/* A parent's id is always below its children's. Callsite 0 is the empty stack. */
struct callsite {
    callsite_id parent;
    frame_id frame;
};

struct stacks {
    VECTOR(struct module) modules;
    VECTOR(struct frame) frames;
    VECTOR(struct location) locations;
    VECTOR(struct callsite) callsites;
    /* Rises whenever a frame that already exists is named anew. */
    uint64_t names_version;
    struct map module_ids, frame_ids;
    struct edge_index callsite_index;
};

void stacks_init(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

/* Returns the module with this path and build id. A new one has ADDRESSES_NONE. */
module_id stacks_module(struct stacks *stacks, struct pool *strings, string_id path,
                        string_id build_id);
/* Returns the frame that equals `frame` in address, module, flags and given location. */
frame_id stacks_frame(struct stacks *stacks, const struct frame *frame);
/* Gives a frame better names, the outermost first. They must not point into `stacks`. */
void stacks_name_frame(struct stacks *stacks, frame_id id, const struct location *locations,
                       size_t count);

/* The frame's best names, the outermost first. There is at least one, whose name may be empty. */
static inline const struct location *stacks_locations(const struct stacks *stacks, frame_id id,
                                                      size_t *count) {
    const struct frame *frame = &stacks->frames.items[id];
    *count = frame->location_count ? frame->location_count : 1;
    return frame->location_count ? &stacks->locations.items[frame->first_location] : &frame->given;
}

/* For a callsite that the caller knows to be new, which then costs no look-up. */
static inline callsite_id stacks_add_callsite(struct stacks *stacks, callsite_id parent,
                                              frame_id frame) {
    vector_push(&stacks->callsites, (struct callsite){parent, frame});
    return (callsite_id)stacks->callsites.count - 1;
}

/* Returns the callsite for `frame` called from `parent`, adding it on first use. */
static inline callsite_id stacks_callsite(struct stacks *stacks, callsite_id parent,
                                          frame_id frame) {
    callsite_id id = edges_find(&stacks->callsite_index, stacks->callsites.items,
                                stacks->callsites.count, parent, frame);
    return id ? id : stacks_add_callsite(stacks, parent, frame);
}
