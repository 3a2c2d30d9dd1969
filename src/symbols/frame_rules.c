#include "symbols/frame_rules.h"

#include <dwarf.h>
#include <string.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/vector.h"

struct frame_rules {
    struct frame_guard eh_frame;
    struct arena arena;
    VECTOR(struct frame_rule *) rules;
    struct map by_address, by_content; /* index + 1 */
};

struct frame_rules *frame_rules_create(const struct image *image) {
    struct frame_rules *rules = memory_zeroed(1, sizeof *rules);
    rules->eh_frame =
        frame_guard_for_eh_frame(image->has_code ? dwarf_getcfi_elf(image->elf) : NULL, image);
    return rules;
}

void frame_rules_free(struct frame_rules *rules) {
    if (!rules)
        return;
    vector_each (rule, &rules->rules)
        free((*rule)->frame);
    vector_free(&rules->rules);
    map_free(&rules->by_address);
    map_free(&rules->by_content);
    arena_free(&rules->arena);
    dwarf_cfi_end(rules->eh_frame.cfi);
    free(rules);
}

static bool fits_offset(Dwarf_Word offset) {
    return (int64_t)offset == (int32_t)offset;
}

static bool simplify_cfa(Dwarf_Frame *frame, struct frame_rule *rule) {
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_frame_cfa(frame, &steps, &count) != 0 || count != 1 || steps->atom != DW_OP_bregx ||
        steps->number >= REGISTER_COUNT || !fits_offset(steps->number2))
        return false;
    rule->cfa_register = (uint16_t)steps->number;
    rule->cfa_offset = (int32_t)steps->number2;
    return true;
}

static bool simplify_register(Dwarf_Frame *frame, int number, struct frame_rule *rule) {
    Dwarf_Op room[3], *steps;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &steps, &count) != 0)
        return false;
    /* Unchanged, or the stack pointer, which is the CFA itself. */
    if (count == 0 ||
        (count == 2 && steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_stack_value))
        return true;
    Dwarf_Word offset = count == 2 ? steps[1].number : 0;
    if (count > 2 || steps[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && steps[1].atom != DW_OP_plus_uconst) || !fits_offset(offset) ||
        rule->saved_count == MOST_SAVED_REGISTERS)
        return false;
    rule->saved[rule->saved_count++] = (struct saved_register){number, (int32_t)offset};
    return true;
}

/* libdw tells "undefined" from "unchanged" by whether it points at the empty list of steps. */
static bool is_undefined(Dwarf_Frame *frame, int number) {
    Dwarf_Op room[3], *steps;
    size_t count;
    return dwarf_frame_register(frame, number, room, &steps, &count) == 0 && !count && steps;
}

static enum rule_kind simplify(Dwarf_Frame *frame, struct frame_rule *rule) {
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal_frame);
    if (return_register < 0 || return_register >= REGISTER_COUNT)
        return RULE_NONE;
    rule->return_register = (uint8_t)return_register;
    if (is_undefined(frame, return_register))
        return RULE_OUTERMOST;
    bool is_simple = simplify_cfa(frame, rule);
    for (int number = 0; is_simple && number < REGISTER_COUNT; number++)
        is_simple = simplify_register(frame, number, rule);
    return is_simple ? RULE_OFFSETS : RULE_EXPRESSIONS;
}

struct frame_rule frame_rules_derive(struct frame_rules *rules, struct frame_guard *table,
                                     uint64_t address) {
    struct frame_rule rule = {RULE_NONE};
    Dwarf_Frame *frame = frame_guard_find(table ? table : &rules->eh_frame, address);
    if (!frame)
        return rule;
    rule.kind = simplify(frame, &rule);
    if (rule.kind == RULE_EXPRESSIONS)
        rule.frame = frame;
    else
        free(frame);
    return rule;
}

const struct frame_rule *frame_rules_remember(struct frame_rules *rules, uint64_t address,
                                              struct frame_rule rule) {
    /* Few rules differ, and sharing them keeps them in the processor's cache. */
    uint32_t *position = map_insert(&rules->by_content, pool_hash_bytes(&rule, sizeof rule));
    if (!*position || memcmp(rules->rules.items[*position - 1], &rule, sizeof rule) != 0) {
        struct frame_rule *kept = arena_allocate(&rules->arena, sizeof rule);
        *kept = rule;
        vector_push(&rules->rules, kept);
        *position = (uint32_t)rules->rules.count;
    }
    map_put(&rules->by_address, address, *position);
    return rules->rules.items[*position - 1];
}

const struct frame_rule *frame_rules_recall(const struct frame_rules *rules, uint64_t address) {
    uint32_t position = map_get(&rules->by_address, address);
    return position ? rules->rules.items[position - 1] : NULL;
}
