#include "symbols/unwind.h"

#include <dwarf.h>

#include "base/map.h"
#include "symbols/binary_parts.h"
#include "symbols/machine.h"

enum {
    CACHE_SLOTS = 1 << 14,
    MOST_FRAMES = 1 << 16,
    /* A read further than this past the copy comes of a bad pointer, and not of a deep stack. */
    LARGEST_STACK = 64 << 20,
    /* Where x0 to x30, sp and pc are in the frame that Linux pushes for an aarch64 signal. */
    AARCH64_SIGNAL_REGISTERS = 312,
    NO_REGISTER = -1,
};

struct architecture {
    uint16_t machine;
    unsigned word_size;
    int sp, pc, link, frame_pointer;
    uint64_t perf_mask;
    /* The DWARF number of each of perf's registers; NULL when they are numbered alike. */
    const int8_t *numbers;
};

static const int8_t x86_64_numbers[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                        -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
static const int8_t x86_numbers[] = {0, 3, 1, 2, 6, 7, 5, 4, 8};

/* ARM and Thumb code share no layout of frames, so frame pointers are of no use there. */
static const struct architecture architectures[] = {
    {EM_X86_64, 8, 7, 16, NO_REGISTER, 6, 0xff01ff, x86_64_numbers},
    {EM_AARCH64, 8, 31, 32, 30, 29, 0x1ffffffff, NULL},
    {EM_386, 4, 4, 8, NO_REGISTER, 5, 0x1ff, x86_numbers},
    {EM_ARM, 4, 13, 15, 14, NO_REGISTER, 0xffff, NULL},
};

static const struct frame_rule no_rule = {RULE_NONE};

struct cached_rule {
    uint64_t space, address;
    const struct frame_rule *rule; /* NULL where no code is mapped */
};

/* Nearly every frame is one probe of `cache` and a few loads from the copied stack. */
struct unwinder {
    struct cached_rule cache[CACHE_SLOTS];
    VECTOR(uint64_t) addresses;
};

struct walk {
    const struct architecture *architecture;
    struct machine_state state;
    bool used_frame_pointer; /* in the last step */
    bool was_interrupted;    /* the program counter is not a return address */
};

struct unwinder *unwinder_create(void) {
    return memory_zeroed(1, sizeof(struct unwinder));
}

void unwinder_free(struct unwinder *unwinder) {
    if (unwinder)
        vector_free(&unwinder->addresses);
    free(unwinder);
}

static const struct architecture *architecture_of(uint16_t machine) {
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].machine == machine)
            return &architectures[i];
    return NULL;
}

uint64_t unwind_register_mask(uint16_t machine) {
    const struct architecture *architecture = architecture_of(machine);
    return architecture ? architecture->perf_mask : 0;
}

static const struct frame_rule *rule_at(struct unwinder *unwinder,
                                        const struct unwind_sample *sample, uint64_t address) {
    struct cached_rule *slot =
        &unwinder->cache[map_hash(address + (sample->space << 40)) % CACHE_SLOTS];
    if (slot->space == sample->space && slot->address == address)
        return slot->rule;
    struct unwind_code code = {0};
    const struct frame_rule *rule = NULL;
    if (sample->find(sample->context, address, &code))
        rule = code.binary && binary_facts(code.binary)->machine == sample->machine
                   ? binary_frame_rule(code.binary, address - code.bias)
                   : &no_rule;
    *slot = (struct cached_rule){sample->space, address, rule};
    return rule;
}

static void load_registers(struct walk *walk, const struct unwind_sample *sample) {
    const struct architecture *architecture = walk->architecture;
    const uint8_t *next = sample->registers;
    for (uint64_t mask = sample->register_mask; mask; mask &= mask - 1, next += sizeof(uint64_t)) {
        int index = __builtin_ctzll(mask);
        uint64_t value;
        memcpy(&value, next, sizeof value);
        if (architecture->word_size == sizeof(uint32_t))
            value = (uint32_t)value;
        if (architecture->perf_mask >> index & 1)
            machine_set(&walk->state, architecture->numbers ? architecture->numbers[index] : index,
                        value);
        else if (architecture->machine == EM_ARM && index == 32) /* under a 64-bit kernel */
            machine_set(&walk->state, architecture->pc, value);
    }
}

/* Moves to the caller, whose return address is in a register by now. */
static bool return_to(struct walk *walk, uint64_t sp, int return_register) {
    struct machine_state *state = &walk->state;
    if (!machine_knows(state, (uint64_t)return_register))
        return false;
    state->registers[walk->architecture->pc] = state->registers[return_register];
    state->registers[walk->architecture->sp] = sp;
    return true;
}

/* A slot below the copy was popped already, so the register holds the caller's value again. */
static void restore(struct machine_state *state, int number, uint64_t address) {
    uint64_t value;
    if (machine_read(state, address, &value))
        machine_set(state, number, value);
    else if (address >= state->stack_start)
        state->known &= ~(UINT64_C(1) << number);
}

static bool step_by_offsets(struct walk *walk, const struct frame_rule *rule) {
    struct machine_state *state = &walk->state;
    if (!machine_knows(state, rule->cfa_register))
        return false;
    uint64_t cfa = state->registers[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    /* An aarch64 frame record may be anywhere in its frame, so it told us nothing of the stack
     * pointer. But the frame pointer is now the place where this function saved its caller's. */
    if (walk->used_frame_pointer && walk->architecture->machine == EM_AARCH64)
        for (int i = 0; i < rule->saved_count; i++)
            if (rule->saved[i].number == walk->architecture->frame_pointer)
                cfa = state->registers[rule->saved[i].number] - (uint64_t)rule->saved[i].offset;
    for (int i = 0; i < rule->saved_count; i++)
        restore(state, rule->saved[i].number, cfa + (uint64_t)rule->saved[i].offset);
    return return_to(walk, cfa, rule->return_register);
}

static bool step_by_expressions(struct walk *walk, const struct frame_rule *rule) {
    struct machine_state *state = &walk->state;
    Dwarf_Op room[3], *steps;
    size_t count;
    uint64_t cfa, value;
    if (dwarf_frame_cfa(rule->frame, &steps, &count) != 0 ||
        !machine_evaluate(state, steps, count, 0, &cfa))
        return false;
    struct machine_state callee = *state;
    state->registers[walk->architecture->sp] = cfa;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        if (dwarf_frame_register(rule->frame, number, room, &steps, &count) != 0 || !count)
            continue;
        uint8_t last = steps[count - 1].atom;
        if (!machine_evaluate(&callee, steps, count, cfa, &value))
            state->known &= ~(UINT64_C(1) << number);
        else if (last == DW_OP_stack_value || last == DW_OP_regx)
            machine_set(state, number, value);
        else
            restore(state, number, value);
    }
    return return_to(walk, state->registers[walk->architecture->sp], rule->return_register);
}

static bool step_without_frame(struct walk *walk, const struct frame_rule *rule) {
    const struct architecture *architecture = walk->architecture;
    uint64_t sp = walk->state.registers[architecture->sp] + (uint64_t)rule->cfa_offset;
    if (architecture->link != NO_REGISTER)
        return return_to(walk, sp, architecture->link);
    restore(&walk->state, architecture->pc, sp);
    return return_to(walk, sp + architecture->word_size, architecture->pc);
}

static bool step_out_of_signal(struct walk *walk) {
    uint64_t saved = walk->state.registers[walk->architecture->sp] + AARCH64_SIGNAL_REGISTERS;
    for (int number = 0; number < REGISTER_COUNT; number++)
        restore(&walk->state, number, saved + (uint64_t)number * sizeof(uint64_t));
    return machine_knows(&walk->state, (uint64_t)walk->architecture->pc);
}

static bool step_by_frame_pointer(struct walk *walk) {
    const struct architecture *architecture = walk->architecture;
    struct machine_state *state = &walk->state;
    if (!machine_knows(state, (uint64_t)architecture->frame_pointer))
        return false;
    uint64_t record = state->registers[architecture->frame_pointer], word = architecture->word_size;
    if (record % word || record < state->registers[architecture->sp])
        return false;
    restore(state, architecture->frame_pointer, record);
    restore(state, architecture->pc, record + word);
    return return_to(walk, record + 2 * word, architecture->pc);
}

static bool step(struct walk *walk, const struct frame_rule *rule) {
    switch (rule->kind) {
    case RULE_OFFSETS:
        return step_by_offsets(walk, rule);
    case RULE_EXPRESSIONS:
        return step_by_expressions(walk, rule);
    case RULE_NO_FRAME:
        return step_without_frame(walk, rule);
    case RULE_SIGNAL_RETURN:
        return step_out_of_signal(walk);
    default:
        return step_by_frame_pointer(walk);
    }
}

/* Only a function that was interrupted can have left the stack pointer where its caller had it. */
static bool step_to_caller(struct walk *walk, const struct frame_rule *rule) {
    const uint64_t *sp = &walk->state.registers[walk->architecture->sp];
    uint64_t least_sp = *sp + !walk->was_interrupted;
    if (!step(walk, rule))
        return false;
    walk->used_frame_pointer = rule->kind == RULE_NONE;
    walk->was_interrupted = rule->is_signal_frame || rule->kind == RULE_SIGNAL_RETURN;
    return *sp >= least_sp || walk->was_interrupted;
}

static bool is_outermost(const struct walk *walk, const struct frame_rule *rule) {
    if (rule->kind != RULE_NONE)
        return rule->kind == RULE_OUTERMOST;
    return walk->used_frame_pointer && !walk->state.registers[walk->architecture->frame_pointer];
}

static enum unwind_end why_stopped(const struct walk *walk) {
    const struct machine_state *state = &walk->state;
    uint64_t sp = state->registers[walk->architecture->sp];
    bool is_past_copy = state->missed_address - state->stack_start < LARGEST_STACK;
    /* A signal handler may run on a stack of its own, and then only that one was copied. */
    bool left_copy = walk->was_interrupted && sp - state->stack_start > state->stack_size;
    return is_past_copy || left_copy ? UNWIND_CUT : UNWIND_BROKEN;
}

/* The rule for the caller that the walk has reached, and its address. */
static const struct frame_rule *find_caller(struct unwinder *unwinder,
                                            const struct unwind_sample *sample, struct walk *walk,
                                            uint64_t *address) {
    uint64_t *pc = &walk->state.registers[walk->architecture->pc];
    if (sample->machine == EM_ARM)
        *pc &= ~UINT64_C(1);
    /* A signature fills the bits above an address, which has 48 on Linux and 39 on Android. */
    if (sample->machine == EM_AARCH64) {
        *pc &= (UINT64_C(1) << 48) - 1;
        if (!rule_at(unwinder, sample, *pc - !walk->was_interrupted))
            *pc &= (UINT64_C(1) << 39) - 1;
    }
    *address = *pc - !walk->was_interrupted;
    return rule_at(unwinder, sample, *address);
}

static enum unwind_end walk_stack(struct unwinder *unwinder, const struct unwind_sample *sample,
                                  struct walk *walk) {
    const uint64_t *pc = &walk->state.registers[walk->architecture->pc];
    uint64_t address = *pc;
    const struct frame_rule *rule = rule_at(unwinder, sample, address);
    rule = rule ? rule : &no_rule;
    while (unwinder->addresses.count < MOST_FRAMES) {
        vector_push(&unwinder->addresses, address);
        if (is_outermost(walk, rule))
            return UNWIND_WHOLE;
        if (!step_to_caller(walk, rule))
            return why_stopped(walk);
        if (!*pc)
            return rule->kind == RULE_NONE && unwinder->addresses.count == 1 ? UNWIND_BROKEN
                                                                             : UNWIND_WHOLE;
        rule = find_caller(unwinder, sample, walk, &address);
        if (!rule)
            break;
    }
    return UNWIND_BROKEN;
}

struct unwind_result unwind_stack(struct unwinder *unwinder, const struct unwind_sample *sample) {
    struct unwind_result result = {.end = UNWIND_BROKEN};
    struct walk walk = {architecture_of(sample->machine), .was_interrupted = true};
    if (!walk.architecture)
        return result;
    load_registers(&walk, sample);
    if (!machine_knows(&walk.state, (uint64_t)walk.architecture->pc))
        return result;
    walk.state.word_size = walk.architecture->word_size;
    walk.state.stack = sample->stack;
    walk.state.stack_start = walk.state.registers[walk.architecture->sp];
    walk.state.stack_size = sample->stack_size;
    unwinder->addresses.count = 0;
    result.end = walk_stack(unwinder, sample, &walk);
    result.addresses = unwinder->addresses.items;
    result.count = unwinder->addresses.count;
    return result;
}
