/* What the agent knows of the program's code: which mappings the recorder has been told of, and how
 * to step out of the function at each address. Safe on any thread and in signal handlers.
 *
 * libgcc is asked for an address's unwind rule once. After that a frame costs one load from a
 * table, where a general unwinder would search and interpret the DWARF again. */
#pragma once

#include <limits.h>

#include "agent/agent.h"

enum rule_kind {
    RULE_UNKNOWN,       /* nothing executable is there */
    RULE_STACK_POINTER, /* the frame ends at a distance from the stack pointer */
    RULE_FRAME_POINTER, /* or from the frame pointer */
    RULE_GUESSED,       /* the same, for code without unwind tables */
    RULE_OUTERMOST,
    RULE_GENERAL, /* anything else, such as a signal frame */
};

/* One word, so that threads share the table without locks: the upper bits of the address, then the
 * words from the frame's end down to the saved frame pointer (0 if it is not saved), the frame's
 * size in words, and the kind. */
typedef uint64_t rule;

enum {
    RULE_KIND_BITS = 3,
    RULE_SIZE_BITS = 20,
    RULE_SAVED_BITS = 7,
    RULE_BITS = RULE_KIND_BITS + RULE_SIZE_BITS + RULE_SAVED_BITS,
    RULE_BUCKET_BITS = 14,
    RULES_PER_BUCKET = 4,
};

/* Working memory, which is too large for the stack of an unknown thread. */
struct code_scratch {
    char text[2 * PATH_MAX];
    bool may_wait; /* for room in the ring */
};

extern _Atomic rule (*code_rules)[RULES_PER_BUCKET];

/* Also forgets what an earlier recorder was told. */
bool code_start(void);
/* To be called before each stack is taken. */
void code_refresh(void);
/* Brackets dlclose(), after which other code may come to the same addresses. */
void code_begin_unloading(void);
void code_end_unloading(void);

rule code_learn_rule(uintptr_t return_address, struct code_scratch *scratch);

static inline _Atomic rule *code_bucket(uint64_t return_address) {
    return code_rules[(return_address ^ return_address >> RULE_BUCKET_BITS) &
                      ((1 << RULE_BUCKET_BITS) - 1)];
}

/* The rule for the instruction before `return_address`, whose mapping is announced by then. */
static inline rule code_rule(uint64_t return_address, struct code_scratch *scratch) {
    _Atomic rule *bucket = code_bucket(return_address);
    for (size_t i = 0; i < RULES_PER_BUCKET; i++) {
        rule known = atomic_load_explicit(&bucket[i], memory_order_acquire);
        if (LIKELY(known >> RULE_BITS == return_address >> RULE_BUCKET_BITS))
            return known;
    }
    return code_learn_rule(return_address, scratch);
}

static inline enum rule_kind rule_kind(rule of) {
    return of & ((1 << RULE_KIND_BITS) - 1);
}

static inline uintptr_t rule_frame_bytes(rule of) {
    return (of >> RULE_KIND_BITS & ((1 << RULE_SIZE_BITS) - 1)) * sizeof(uintptr_t);
}

static inline uintptr_t rule_saved_bytes(rule of) {
    return (of >> (RULE_KIND_BITS + RULE_SIZE_BITS) & ((1 << RULE_SAVED_BITS) - 1)) *
           sizeof(uintptr_t);
}
