/* Call stacks from a thread's registers and a copy of the top of its stack. An unwinder belongs to
 * the thread that owns the binaries which it is given. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/binary.h"

/* What is mapped at an address. */
struct unwind_code {
    struct binary *binary; /* NULL for JIT code or a file that is absent: frame pointers are used */
    uint64_t bias;         /* from binary_mapping_bias() */
};

struct unwind_sample {
    uint16_t machine; /* EM_X86_64, EM_AARCH64, EM_386 or EM_ARM */
    /* As perf_event_open gives them: 8 bytes for each bit of the mask. Neither these nor the stack,
     * which starts at the stack pointer, need be aligned. */
    uint64_t register_mask;
    const void *registers;
    const void *stack;
    size_t stack_size;
    /* Names the state of the address space. It is never 0, differs between processes, and changes
     * with every new mapping. `find` is asked about an address only once in a while for each. */
    uint64_t space;
    /* Returns false when nothing that could be code is mapped at the address. */
    bool (*find)(void *context, uint64_t address, struct unwind_code *code);
    void *context;
};

enum unwind_end {
    UNWIND_WHOLE,  /* it reached the thread's first function */
    UNWIND_CUT,    /* the copy of the stack ended first */
    UNWIND_BROKEN, /* there was no rule, or it led nowhere */
};

struct unwind_result {
    /* The leaf first. Callers' addresses are already moved back into the call instruction. They are
     * valid until the next call. */
    const uint64_t *addresses;
    size_t count;
    enum unwind_end end;
};

struct unwinder *unwinder_create(void);
void unwinder_free(struct unwinder *unwinder);
struct unwind_result unwind_stack(struct unwinder *unwinder, const struct unwind_sample *sample);

/* The sample_regs_user to ask the kernel for; 0 for a machine that cannot be unwound. */
uint64_t unwind_register_mask(uint16_t machine);
