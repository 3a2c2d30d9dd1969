#include "agent/stack.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "agent/channel.h"
#include "agent/code.h"
#include "agent/linking.h"

enum {
    MOST_WALKS_AT_ONCE = 1024,
    PAGE_BYTES = 4096,
    MOST_GUESSED_FRAME_BYTES = 1 << 20,
    MOST_STACK_GROWTH_BYTES = 1 << 16, /* between two stacks taken; any more is another stack */
};

/* Room for one stack. It is borrowed from a pool, since a thread's own stack may be small. */
struct walk {
    struct code_scratch scratch;
    bool skips_signal_handler;
    size_t count;
    uint64_t end; /* enum agent_stack_end; it and the frames are sent as they lie */
    uint64_t frames[AGENT_MOST_FRAMES];
};

struct walk_slot {
    _Alignas(64) atomic_bool is_taken;
    struct walk *walk;
};

static struct walk_slot *slots;
static PER_THREAD size_t usual_slot;

static struct walk_slot *take_slot(void) {
    for (size_t index = usual_slot;; index = (index + 1) % MOST_WALKS_AT_ONCE) {
        if (!atomic_exchange_explicit(&slots[index].is_taken, true, memory_order_acquire)) {
            usual_slot = index;
            return &slots[index];
        }
        if (index == MOST_WALKS_AT_ONCE - 1)
            syscall(SYS_sched_yield);
    }
}

static _Unwind_Reason_Code add_general_frame(struct _Unwind_Context *context, void *argument) {
    struct walk *walk = argument;
    int is_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
    if (!address) {
        walk->end = STACK_WHOLE;
        return _URC_END_OF_STACK;
    }
    if (walk->skips_signal_handler && !is_interrupted)
        return _URC_NO_REASON;
    walk->skips_signal_handler = false;
    if (walk->count == AGENT_MOST_FRAMES) {
        walk->end = STACK_TOO_DEEP;
        return _URC_END_OF_STACK;
    }
    address += is_interrupted != 0;
    if (rule_kind(code_rule(address, &walk->scratch)) == RULE_UNKNOWN)
        return _URC_END_OF_STACK;
    if (!linking_is_agent(address))
        walk->frames[walk->count++] = address;
    return _URC_NO_REASON;
}

/* Follows any unwind table, but is some fifty times slower than replaying rules. */
static void walk_generally(struct walk *walk, const ucontext_t *interrupted) {
    walk->skips_signal_handler = interrupted != NULL;
    walk->count = 0;
    walk->end = STACK_BROKEN;
    _Unwind_Backtrace(add_general_frame, walk);
}

#ifdef __x86_64__

/* Pages around the thread's stack pointer that are known to be readable. Hand-written code can have
 * wrong tables, and a guessed frame pointer can be anything. */
static PER_THREAD struct { uintptr_t start, end; } readable;

/* The kernel reads the signal set before it rejects the rest of this call. */
static bool are_readable(uintptr_t start, uintptr_t end) {
    for (uintptr_t page = start; page < end; page += PAGE_BYTES)
        if (!page || (syscall(SYS_rt_sigprocmask, -1, page, NULL, 8) != 0 && errno == EFAULT))
            return false;
    return true;
}

/* A thread that switches stacks starts anew on each. */
static void begin_readable(uintptr_t stack_pointer) {
    uintptr_t page = stack_pointer & -(uintptr_t)PAGE_BYTES;
    if (page >= readable.start && page < readable.end)
        return;
    if (readable.start - page > MOST_STACK_GROWTH_BYTES || !are_readable(page, readable.start))
        readable.end = page;
    readable.start = page;
}

static bool extend_readable(uintptr_t end) {
    if (!are_readable(readable.end, end))
        return false;
    readable.end = (end + PAGE_BYTES - 1) & -(uintptr_t)PAGE_BYTES;
    return true;
}

struct registers {
    uintptr_t address, stack_pointer, frame_pointer;
};

/* Returns false at a frame that needs the general unwinder. */
static bool replay_rules(struct walk *walk, struct registers at) {
    begin_readable(at.stack_pointer);
    size_t count = 0;
    enum agent_stack_end end = STACK_BROKEN;
    for (;;) {
        rule step = code_rule(at.address, &walk->scratch);
        enum rule_kind kind = rule_kind(step);
        if (kind == RULE_GENERAL)
            return false;
        if (kind == RULE_UNKNOWN)
            break;
        walk->frames[count] = at.address;
        count += !linking_is_agent(at.address);
        /* The loader's entry has no table, and marks itself as the ABI says. */
        bool is_outermost = kind == RULE_OUTERMOST || (kind == RULE_GUESSED && !at.frame_pointer);
        if (is_outermost || count == AGENT_MOST_FRAMES) {
            end = is_outermost ? STACK_WHOLE : STACK_TOO_DEEP;
            break;
        }
        uintptr_t frame_end = rule_frame_bytes(step), saved_bytes = rule_saved_bytes(step);
        frame_end += kind == RULE_STACK_POINTER ? at.stack_pointer : at.frame_pointer;
        if (frame_end <= at.stack_pointer || frame_end % sizeof(uintptr_t) ||
            (kind == RULE_GUESSED && frame_end - at.stack_pointer > MOST_GUESSED_FRAME_BYTES) ||
            (frame_end > readable.end && !extend_readable(frame_end)))
            break;
        /* Late in an epilogue, the tables still tell of a register that has been popped. */
        if (saved_bytes && frame_end - saved_bytes >= at.stack_pointer)
            at.frame_pointer = *(const uintptr_t *)(frame_end - saved_bytes);
        at.address = ((const uintptr_t *)frame_end)[-1];
        at.stack_pointer = frame_end;
    }
    walk->count = count;
    walk->end = end;
    return true;
}

static void take_stack(struct walk *walk, const ucontext_t *interrupted) {
    struct registers at;
    if (interrupted) {
        const greg_t *saved = interrupted->uc_mcontext.gregs;
        at = (struct registers){saved[REG_RIP] + 1, saved[REG_RSP], saved[REG_RBP]};
    } else {
        __asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
                         : "=a"(at.address), "=c"(at.stack_pointer), "=d"(at.frame_pointer));
    }
    if (!replay_rules(walk, at))
        walk_generally(walk, interrupted);
}

#else

static void take_stack(struct walk *walk, const ucontext_t *interrupted) {
    walk_generally(walk, interrupted);
}

#endif

static _Unwind_Reason_Code stop_at_once(struct _Unwind_Context *context, void *argument) {
    return _URC_END_OF_STACK;
}

bool stack_start(void) {
    if (!slots && !(slots = agent_map_private(MOST_WALKS_AT_ONCE * sizeof *slots)))
        return false;
    /* libgcc sets itself up on first use, which a signal handler must not interrupt. */
    _Unwind_Backtrace(stop_at_once, NULL);
    return code_start();
}

bool stack_send(enum agent_record kind, const void *fields, size_t size,
                const ucontext_t *interrupted) {
    struct walk_slot *slot = take_slot();
    if (!slot->walk)
        slot->walk = agent_map_private(sizeof *slot->walk);
    struct walk *walk = slot->walk;
    static const uint64_t no_stack = STACK_BROKEN;
    if (walk) {
        walk->scratch.may_wait = !interrupted;
        code_refresh();
        take_stack(walk, interrupted);
    }
    size_t stack_words = 1 + (walk ? walk->count : 0);
    struct record record;
    bool is_sent =
        channel_begin(&record, kind, size / sizeof(uint64_t) + stack_words, !interrupted);
    if (is_sent) {
        channel_put(&record, fields, size);
        channel_put(&record, walk ? &walk->end : &no_stack, stack_words * sizeof(uint64_t));
        channel_commit(&record, kind);
    }
    atomic_store_explicit(&slot->is_taken, false, memory_order_release);
    return is_sent;
}
