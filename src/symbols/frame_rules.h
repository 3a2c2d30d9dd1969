/* Call frame information, boiled down to one small rule for each address that is asked about.
 * Registers go by their DWARF numbers. The CFA is the stack pointer at the time of the call. */
#pragma once

#include "symbols/frame_guard.h"

enum {
    REGISTER_COUNT = 33,
    MOST_SAVED_REGISTERS = 12,
};

enum rule_kind {
    RULE_NONE,
    RULE_OFFSETS,       /* the CFA is a register plus an offset, and registers are saved near it */
    RULE_EXPRESSIONS,   /* anything else: `frame` is evaluated each time */
    RULE_OUTERMOST,     /* there is no caller */
    RULE_NO_FRAME,      /* as on entry to a function, but for `cfa_offset` bytes pushed */
    RULE_SIGNAL_RETURN, /* aarch64's trampoline, which has no table of its own */
};

/* It has no padding, so that its bytes can be compared. */
struct frame_rule {
    enum rule_kind kind;
    uint16_t cfa_register;
    uint8_t return_register;
    bool is_signal_frame;
    int32_t cfa_offset;
    int32_t saved_count;
    struct saved_register {
        int32_t number, offset;
    } saved[MOST_SAVED_REGISTERS];
    Dwarf_Frame *frame;
};

struct frame_rules *frame_rules_create(const struct image *image);
void frame_rules_free(struct frame_rules *rules);

/* Reads `table`, or the image's .eh_frame when that is NULL. Remember what it returns. */
struct frame_rule frame_rules_derive(struct frame_rules *rules, struct frame_guard *table,
                                     uint64_t address);
/* These return a rule that never moves; NULL for an address that was not remembered. */
const struct frame_rule *frame_rules_remember(struct frame_rules *rules, uint64_t address,
                                              struct frame_rule rule);
const struct frame_rule *frame_rules_recall(const struct frame_rules *rules, uint64_t address);
