/* A thread's registers, by DWARF number, and the copy of its stack, as they are being unwound. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "symbols/frame_rules.h"

struct machine_state {
    uint64_t registers[REGISTER_COUNT];
    uint64_t known; /* a bit for each register */
    unsigned word_size;
    const uint8_t *stack;
    uint64_t stack_start, stack_size;
    uint64_t missed_address; /* of the last read outside the copy */
};

static inline bool machine_knows(const struct machine_state *state, uint64_t number) {
    return number < REGISTER_COUNT && state->known >> number & 1;
}

static inline void machine_set(struct machine_state *state, int number, uint64_t value) {
    state->registers[number] = value;
    state->known |= UINT64_C(1) << number;
}

/* Every machine that can be unwound is little-endian, as the host is. */
static inline bool machine_read(struct machine_state *state, uint64_t address, uint64_t *value) {
    uint64_t at = address - state->stack_start;
    if (at > state->stack_size || state->stack_size - at < state->word_size) {
        state->missed_address = address;
        return false;
    }
    *value = 0;
    if (state->word_size == sizeof(uint64_t))
        memcpy(value, state->stack + at, sizeof(uint64_t));
    else
        memcpy(value, state->stack + at, sizeof(uint32_t));
    return true;
}

/* Runs a DWARF expression of the kinds that unwind tables use. */
bool machine_evaluate(struct machine_state *state, const Dwarf_Op *steps, size_t count,
                      uint64_t cfa, uint64_t *result);
