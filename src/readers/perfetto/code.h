/* Modules and frames, and the names that later packets give them. */
#pragma once

#include "model/profile.h"
#include "proto/trace.pb-c.h"

/* A frame of the stack that is being built, with a hash of it and all its callers. */
struct stack_prefix {
    uint64_t hash;
    frame_id frame;
};

struct code {
    struct profile *profile;
    VECTOR(struct place) places;
    struct map place_indexes;          /* by a hash of module and address; index + 1 */
    vector_u32 next_at_place;          /* by frame */
    VECTOR(struct location) locations; /* of the places */
    VECTOR(struct stack_prefix) stack;
    struct map callsites_by_hash;
    struct map broken_callsites; /* those under an ERROR frame */
};

void code_free(struct code *code);

/* A build id, raw or already in hex, as the model spells it. */
string_id code_build_id(struct code *code, ProtobufCBinaryData bytes);
module_id code_module(struct code *code, const char *path, string_id build_id,
                      const Trace__Mapping *mapping);
/* Adds the flags that follow from the module and the name. */
frame_id code_frame(struct code *code, struct frame frame);
struct location code_location(struct code *code, const Trace__Line *line);

/* These three make a callsite of frames, the outermost first. */
static inline void code_begin_stack(struct code *code) {
    code->stack.count = 0;
}

static inline void code_push_frame(struct code *code, frame_id frame) {
    uint64_t callers = code->stack.count ? vector_last(&code->stack).hash : 1;
    vector_push(&code->stack, (struct stack_prefix){map_hash(callers + frame), frame});
}

callsite_id code_end_stack(struct code *code);
/* A stack of one made-up frame, for weight whose real stack is not known. */
callsite_id code_placeholder(struct code *code, const char *name);

void code_read_symbols(struct code *code, const Trace__ModuleSymbols *symbols);
