/* Android's Java frames, tidied by the rules of simpleperf's reports. */
#pragma once

#include "model/profile.h"

enum java_role {
    JAVA_NONE,
    JAVA_INTERPRETED,
    JAVA_COMPILED,   /* by the JIT */
    JAVA_RUNTIME,    /* ART itself */
    JAVA_TRAMPOLINE, /* through which ART calls a native method */
};

/* Zeroed is empty. */
struct java {
    bool is_present;
    VECTOR(uint8_t) roles; /* by frame */
    vector_u32 hidden;     /* by frame: its twin with FRAME_INTERPRETER, once that is needed */
};

/* The role of a native function. */
enum java_role java_native_role(const char *path, const char *name);
/* Whether a native file holds Java methods that were compiled ahead of time. */
bool java_is_compiled_file(const char *path);
/* "[JIT app cache]" and the like, for a file that holds the JIT's symbols; else NULL. */
const char *java_cache_name(const char *path);
/* A method's name without its return type and parameters. */
string_id java_bare_name(struct profile *profile, const char *name);

void java_set_role(struct java *java, frame_id frame, enum java_role role);
/* In a stack, leaf first, replaces the frames that only run Java methods with flagged ones. */
void java_flag_interpreter(struct java *java, struct stacks *stacks, frame_id *frames,
                           size_t count);
void java_free(struct java *java);
