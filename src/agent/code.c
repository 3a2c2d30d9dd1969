#include "agent/code.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"

enum {
    MOST_MAPPINGS = 16384,
    /* An address outside every ELF object may be rubbish, so it cannot force a new look. */
    RESCAN_NS = 50 * 1000 * 1000,
};

struct range {
    _Atomic uintptr_t start, end;
};

/* A forked child finds this zeroed, and so announces its mappings afresh. */
struct knowledge {
    _Atomic rule rules[1 << RULE_BUCKET_BITS][RULES_PER_BUCKET];
    _Atomic int64_t next_scan_ns;
    atomic_size_t announced_count;
    struct range announced[MOST_MAPPINGS];
};

_Atomic rule (*code_rules)[RULES_PER_BUCKET];
static struct knowledge *knowledge;
static atomic_int *unloading_threads;
static atomic_uint unloadings;

/* libgcc has no header for this. */
struct table_bases {
    void *text, *data, *function;
};
const void *_Unwind_Find_FDE(void *address, struct table_bases *bases);

bool code_start(void) {
    if (!knowledge && !(knowledge = agent_map_private(sizeof *knowledge)))
        return false;
    if (!unloading_threads && !(unloading_threads = agent_map_private(sizeof(atomic_int))))
        return false;
    agent_wipe(knowledge, sizeof *knowledge);
    code_rules = knowledge->rules;
    return true;
}

void code_refresh(void) {
    if (atomic_load_explicit(unloading_threads, memory_order_acquire) > 0)
        agent_wipe(knowledge, sizeof *knowledge);
}

void code_begin_unloading(void) {
    ++*unloading_threads;
}

void code_end_unloading(void) {
    unloadings++;
    agent_wipe(knowledge, sizeof *knowledge);
    --*unloading_threads;
}

static bool is_announced(uintptr_t first, uintptr_t last) {
    size_t count = knowledge->announced_count;
    for (size_t i = 0; i < count && i < MOST_MAPPINGS; i++) {
        const struct range *range = &knowledge->announced[i];
        if (last < range->end && first >= range->start && range->start)
            return true;
    }
    return false;
}

/* The line starts as "7f00a000-7f00b000 r-xp". */
static void announce_line(const char *line, bool may_wait) {
    char *rest;
    uintptr_t start = strtoull(line, &rest, 16);
    uintptr_t end = *rest ? strtoull(rest + 1, &rest, 16) : 0;
    if (strnlen(rest, 4) < 4 || rest[3] != 'x' || is_announced(start, end - 1) ||
        !channel_send_text(RECORD_MAPPING, line, may_wait))
        return;
    size_t index = knowledge->announced_count++;
    if (index < MOST_MAPPINGS) {
        knowledge->announced[index].start = start;
        knowledge->announced[index].end = end;
    }
}

/* The process reports its own mappings, since it may be gone before the recorder can look. Returns
 * false when it cannot see them. */
static bool announce_mappings(struct code_scratch *scratch) {
    int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    unsigned unloadings_before = unloadings;
    char *text = scratch->text;
    size_t held = 0;
    for (long got; (got = syscall(SYS_read, fd, text + held, sizeof scratch->text - held)) > 0;) {
        char *line = text, *end = text + held + got;
        for (char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
            *newline = '\0';
            announce_line(line, scratch->may_wait);
        }
        held = end - line;
        memmove(text, line, held);
    }
    syscall(SYS_close, fd);
    /* What was read may have been out of date by the time it was announced. */
    if (unloadings != unloadings_before)
        agent_wipe(knowledge, sizeof *knowledge);
    return true;
}

static bool is_scan_due(void) {
    int64_t now_ns = agent_clock_ns();
    if (now_ns < knowledge->next_scan_ns)
        return false;
    knowledge->next_scan_ns = now_ns + RESCAN_NS;
    return true;
}

#ifdef __x86_64__

enum {
    DWARF_FRAME_POINTER = 6,
    DWARF_STACK_POINTER = 7,
    DWARF_RETURN_ADDRESS = 16,
    DWARF_COLUMNS = 18,
};

enum saved_how {
    SAVED_NOT,
    SAVED_AT_OFFSET,
    SAVED_FIRST_WITHOUT_VALUE = 6,
};

/* One row of the unwind table, in a layout that is frozen as part of libgcc's ABI. */
struct frame_state {
    void *cfa, *exception_data;
    long cfa_offset, arguments_size, offsets[DWARF_COLUMNS];
    unsigned short cfa_register, return_column;
    char saved[DWARF_COLUMNS];
};

/* NULL when the frame's end is given by an expression. */
struct frame_state *__frame_state_for(void *address, struct frame_state *state);

static bool fits(long bytes, int bits) {
    return bytes > 0 && bytes % 8 == 0 && bytes / 8 < 1L << bits;
}

static rule make_rule(enum rule_kind kind, long frame_bytes, long saved_bytes) {
    return kind | (rule)frame_bytes / 8 << RULE_KIND_BITS |
           (rule)saved_bytes / 8 << (RULE_KIND_BITS + RULE_SIZE_BITS);
}

static rule read_rule(uintptr_t address, bool has_table) {
    if (!has_table)
        return make_rule(RULE_GUESSED, 16, 16);
    struct frame_state state = {0};
    if (!__frame_state_for((void *)address, &state))
        return RULE_GENERAL;
    if (state.saved[DWARF_RETURN_ADDRESS] >= SAVED_FIRST_WITHOUT_VALUE)
        return RULE_OUTERMOST;
    bool saves_pointer = state.saved[DWARF_FRAME_POINTER] != SAVED_NOT;
    long saved_bytes = saves_pointer ? -state.offsets[DWARF_FRAME_POINTER] : 0;
    bool is_plain = state.saved[DWARF_RETURN_ADDRESS] == SAVED_AT_OFFSET &&
                    state.offsets[DWARF_RETURN_ADDRESS] == -8 &&
                    fits(state.cfa_offset, RULE_SIZE_BITS) &&
                    state.saved[DWARF_STACK_POINTER] == SAVED_NOT &&
                    (!saves_pointer || (state.saved[DWARF_FRAME_POINTER] == SAVED_AT_OFFSET &&
                                        fits(saved_bytes, RULE_SAVED_BITS)));
    if (is_plain && state.cfa_register == DWARF_STACK_POINTER)
        return make_rule(RULE_STACK_POINTER, state.cfa_offset, saved_bytes);
    if (is_plain && state.cfa_register == DWARF_FRAME_POINTER)
        return make_rule(RULE_FRAME_POINTER, state.cfa_offset, saved_bytes);
    return RULE_GENERAL;
}

#else

static rule read_rule(uintptr_t address, bool has_table) {
    return RULE_GENERAL;
}

#endif

static void remember(uint64_t return_address, rule learnt) {
    _Atomic rule *bucket = code_bucket(return_address);
    size_t index = 0;
    while (index < RULES_PER_BUCKET && bucket[index])
        index++;
    if (index == RULES_PER_BUCKET)
        index = (return_address >> RULE_BUCKET_BITS) % RULES_PER_BUCKET;
    bucket[index] = return_address >> RULE_BUCKET_BITS << RULE_BITS | learnt;
}

/* makecontext() plants the start of a function as the return address of a coroutine. */
static bool ends_coroutine(uintptr_t return_address) {
    struct table_bases bases;
    return _Unwind_Find_FDE((void *)return_address, &bases) &&
           bases.function == (void *)return_address;
}

rule code_learn_rule(uintptr_t return_address, struct code_scratch *scratch) {
    uintptr_t address = return_address - 1;
    struct table_bases bases;
    bool has_table = _Unwind_Find_FDE((void *)address, &bases) != NULL;
    bool is_settled = is_announced(address, address);
    if (!is_settled && (has_table || is_scan_due())) {
        /* A process without /proc leaves it to the recorder to look. */
        bool is_blind = !announce_mappings(scratch);
        is_settled = is_announced(address, address) || (is_blind && has_table);
    }
    if (!is_settled && !has_table)
        return RULE_UNKNOWN;
    rule learnt = !has_table && ends_coroutine(return_address) ? RULE_OUTERMOST
                                                               : read_rule(address, has_table);
    if (is_settled)
        remember(return_address, learnt);
    return learnt;
}
