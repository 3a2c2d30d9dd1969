#include "symbols/machine.h"

#include <dwarf.h>

enum {
    DEEPEST_EXPRESSION = 16
};

struct operands {
    uint64_t values[DEEPEST_EXPRESSION];
    size_t count;
};

static bool push(struct operands *operands, uint64_t value) {
    if (operands->count == DEEPEST_EXPRESSION)
        return false;
    operands->values[operands->count++] = value;
    return true;
}

static bool push_register(struct operands *operands, const struct machine_state *state,
                          uint64_t number, uint64_t offset) {
    return machine_knows(state, number) && push(operands, state->registers[number] + offset);
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right) {
    switch (operation) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_shr:
        *left = right < 64 ? *left >> right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_lt:
        *left = (int64_t)*left < (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool run_step(struct machine_state *state, struct operands *operands, const Dwarf_Op *step,
                     uint64_t cfa) {
    uint8_t operation = step->atom;
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        return push(operands, (uint64_t)operation - DW_OP_lit0);
    if (operation >= DW_OP_const1u && operation <= DW_OP_consts)
        return push(operands, step->number);
    if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31)
        return push_register(operands, state, (uint64_t)operation - DW_OP_breg0, step->number);
    if (operation == DW_OP_bregx || operation == DW_OP_regx)
        return push_register(operands, state, step->number, step->number2);
    if (operation == DW_OP_call_frame_cfa)
        return push(operands, cfa);
    if (!operands->count)
        return false;
    uint64_t *top = &operands->values[operands->count - 1];
    switch (operation) {
    case DW_OP_deref:
        return machine_read(state, *top, top);
    case DW_OP_plus_uconst:
        *top += step->number;
        return true;
    case DW_OP_dup:
        return push(operands, *top);
    case DW_OP_drop:
        operands->count--;
        return true;
    case DW_OP_stack_value:
        return true;
    default:
        return --operands->count && combine(operation, top - 1, *top);
    }
}

bool machine_evaluate(struct machine_state *state, const Dwarf_Op *steps, size_t count,
                      uint64_t cfa, uint64_t *result) {
    struct operands operands = {0};
    for (size_t i = 0; i < count; i++)
        if (!run_step(state, &operands, &steps[i], cfa))
            return false;
    if (operands.count)
        *result = operands.values[operands.count - 1];
    return operands.count > 0;
}
