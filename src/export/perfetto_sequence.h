/* One sequence of a trace that is being written, and the stacks that have been interned on it. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "model/profile.h"
#include "proto/trace.pb-c.h"

/* Frames that are in the trace, on any sequence, whose lines and inlined calls are not. */
struct perfetto_symbols {
    struct map known;
    vector_u32 waiting;
    size_t checked_count; /* of `waiting`, at `names_version` */
    uint64_t names_version;
};

/* A frame that symbol packets cannot name is written as one frame for each inlined call. */
struct frame_iids {
    uint32_t first, count;
};

typedef VECTOR(Trace__InternedString *) interned_strings;

/* Set the first four members, and zero the rest. */
struct perfetto_sequence {
    const struct profile *profile;
    struct perfetto_symbols *symbols;
    uint32_t id;
    bool hides_kernel_addresses;

    bool has_started;
    struct map known; /* strings and mappings */
    VECTOR(struct frame_iids) frame_iids;
    uint32_t frame_count;
    uint64_t callstack_count;

    /* Interned since the last flush. */
    struct arena arena;
    interned_strings names, sources, paths, build_ids;
    VECTOR(Trace__Mapping *) mappings;
    VECTOR(Trace__Frame *) frames;
    VECTOR(Trace__Callstack *) callstacks;
    size_t waiting_frame_ids;
};

/* Returns an id for the stack, a new one at each call. */
uint64_t perfetto_sequence_intern(struct perfetto_sequence *sequence, callsite_id callsite);
/* Writes what was interned, which must come before the packets that use it. */
void perfetto_sequence_flush(struct perfetto_sequence *sequence, struct buffer *out);
/* Puts the packet on the sequence, and appends it. */
void perfetto_sequence_append(struct perfetto_sequence *sequence, Trace__Packet *packet,
                              struct buffer *out);
void perfetto_sequence_free(struct perfetto_sequence *sequence);

/* Writes the names of the waiting frames that have been looked up by now. */
void perfetto_symbols_write(struct perfetto_symbols *symbols, const struct profile *profile,
                            struct buffer *out);
void perfetto_symbols_free(struct perfetto_symbols *symbols);

/* Sets an optional number of a protobuf-c message. */
#define SET_FIELD(message, field, value) ((message)->has_##field = true, (message)->field = (value))
