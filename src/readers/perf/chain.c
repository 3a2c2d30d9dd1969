#include "readers/perf/chain.h"

#include "readers/perf/frames.h"
#include "symbols/unwind.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* Sorts the entries into the session's two lists, and moves return addresses back into their call
 * instructions, which simpleperf has already done. Returns how many addresses the chain has. */
static size_t split_chain(struct perf_session *session, const struct perf_event_attr *attr,
                          const struct sample_record *sample) {
    address_list *kernel = &session->kernel_chain, *user = &session->user_chain;
    kernel->count = user->count = 0;
    vector_reserve(kernel, sample->chain_count + 1);
    vector_reserve(user, sample->chain_count + 1);
    address_list *leaf_list = sample->mode == PERF_RECORD_MISC_KERNEL ? kernel : user;
    bool may_repeat_ip = attr->sample_type & PERF_SAMPLE_IP;
    if (may_repeat_ip)
        leaf_list->items[leaf_list->count++] = sample->ip;
    /* A precise sample's chain starts where the interrupt came, which is a little after the event,
     * and may be in the kernel by then. */
    bool has_skid = may_repeat_ip && attr->precise_ip && !session->images->is_simpleperf;
    uint64_t step_back = !session->images->is_simpleperf;
    address_list *list = leaf_list;
    size_t address_count = 0;
    for (size_t i = 0; i < sample->chain_count; i++) {
        uint64_t entry = load_u64(sample->chain + i * sizeof entry);
        if (entry >= PERF_CONTEXT_MAX) {
            list = entry == PERF_CONTEXT_KERNEL ? kernel : entry == PERF_CONTEXT_USER ? user : NULL;
            if (entry == CONTEXT_USER_DEFERRED)
                troubles_add(&session->troubles, TROUBLE_DEFERRED_CHAIN, 1);
            continue;
        }
        address_count++;
        if (has_skid && list == kernel && leaf_list == user)
            continue;
        bool is_leaf = may_repeat_ip && (entry == sample->ip || (has_skid && list == leaf_list));
        may_repeat_ip = false;
        if (list && entry && !is_leaf) {
            list->items[list->count] = list->count ? entry - step_back : entry;
            list->count++;
        }
    }
    return address_count;
}

/* The processor's own list of calls that have not returned, the latest first. */
static void add_branch_callers(address_list *user, const struct sample_record *sample) {
    user->count = MIN(user->count, 1);
    if (!user->count)
        vector_push(user, load_u64(sample->branches + offsetof(struct perf_branch_entry, to)));
    for (size_t i = 0; i < sample->branch_count; i++)
        vector_push(user, load_u64(sample->branches + i * sizeof(struct perf_branch_entry)));
}

static uint16_t sampled_machine(uint16_t machine, uint64_t register_abi) {
    if (register_abi != PERF_SAMPLE_REGS_ABI_32)
        return machine;
    return machine == EM_X86_64 ? EM_386 : machine == EM_AARCH64 ? EM_ARM : machine;
}

/* Without a copy of the stack, this gives the program counter alone. */
static struct unwind_result unwind(struct perf_session *session, const struct perf_event_attr *attr,
                                   const struct sample_record *sample,
                                   struct address_space *space) {
    struct unwind_sample state = {
        .machine = sampled_machine(session->images->machine, sample->register_abi),
        .register_mask = attr->sample_regs_user,
        .registers = sample->registers,
        .stack = sample->stack,
        .stack_size = sample->stack_size,
    };
    address_space_prepare_unwind(space, &state);
    if (!session->unwinder)
        session->unwinder = unwinder_create();
    return unwind_stack(session->unwinder, &state);
}

/* `last` is the outermost address that was found. */
static enum trouble why_incomplete(const struct sample_record *sample,
                                   const struct address_space *space, enum unwind_end end,
                                   uint64_t last) {
    if (!sample->stack_size)
        return TROUBLE_STACK_ABSENT;
    if (end != UNWIND_CUT || address_space_lacks_file(space, last))
        return TROUBLE_UNWINDING_FAILED;
    return sample->stack_size == sample->stack_room ? TROUBLE_STACK_CUT : TROUBLE_STACK_ABSENT;
}

static callsite_id unwound_callsite(struct perf_session *session,
                                    const struct perf_event_attr *attr,
                                    const struct sample_record *sample, thread_id thread) {
    struct address_space *space = processes_space(&session->processes, thread);
    struct unwind_result result = unwind(session, attr, sample, space);
    address_list *user = &session->user_chain;
    /* The sample's own address can be more exact than the registers, and so it stays the leaf. */
    vector_reserve(user, result.count);
    for (; user->count < result.count; user->count++)
        user->items[user->count] = result.addresses[user->count];
    if (!user->count)
        return 0;
    struct address_space *sampled = processes_sampled_space(
        &session->processes, thread, user->items[0], sample->mode == PERF_RECORD_MISC_KERNEL);
    if (sampled != space)
        troubles_add(&session->troubles, TROUBLE_STACK_ABSENT, 1);
    else if (result.end != UNWIND_WHOLE)
        troubles_add(&session->troubles,
                     why_incomplete(sample, space, result.end, vector_last(user)), 1);
    return address_space_extend(sampled, 0, user->items, user->count);
}

/* Nothing marks the end of a whole chain, so this counts only those that plainly lack callers. */
static void check_chain(struct perf_session *session, const struct perf_event_attr *attr,
                        struct address_space *space, size_t address_count) {
    const address_list *user = &session->user_chain;
    /* simpleperf passes off the stacks that it has unwound as the kernel's. */
    bool is_from_kernel =
        address_count && !attr->exclude_callchain_user && !session->images->is_simpleperf;
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : PERF_MAX_STACK_DEPTH;
    bool ends_in_code =
        address_space_frame(space, vector_last(user)) != session->images->unknown_frame;
    if (user->count > 1 ? !ends_in_code : ends_in_code && is_from_kernel)
        troubles_add(&session->troubles, TROUBLE_CHAIN_ASTRAY, 1);
    else if (is_from_kernel && address_count == limit)
        troubles_add(&session->troubles, TROUBLE_CHAIN_CUT, 1);
}

static callsite_id user_callsite(struct perf_session *session, const struct perf_event_attr *attr,
                                 const struct sample_record *sample, thread_id thread,
                                 size_t address_count) {
    address_list *user = &session->user_chain;
    if (sample->branch_count) {
        add_branch_callers(user, sample);
    } else if (user->count <= 1 && sample->registers &&
               attr->sample_type & PERF_SAMPLE_STACK_USER) {
        if (unwind_register_mask(session->images->machine))
            return unwound_callsite(session, attr, sample, thread);
        troubles_add(&session->troubles, TROUBLE_UNKNOWN_MACHINE, 1);
    }
    if (!user->count)
        return 0;
    struct address_space *space = processes_sampled_space(
        &session->processes, thread, user->items[0], sample->mode == PERF_RECORD_MISC_KERNEL);
    callsite_id callsite = address_space_extend(space, 0, user->items, user->count);
    check_chain(session, attr, space, address_count);
    return callsite;
}

callsite_id chain_callsite(struct perf_session *session, const struct perf_event_attr *attr,
                           const struct sample_record *sample, thread_id thread) {
    struct stacks *stacks = &session->profile->stacks;
    if (sample->mode >= PERF_RECORD_MISC_HYPERVISOR) {
        const char *name = sample->mode == PERF_RECORD_MISC_HYPERVISOR ? "[hypervisor]" : "[guest]";
        return stacks_callsite(stacks, 0, frames_named(session->images, name, name));
    }
    size_t address_count = split_chain(session, attr, sample);
    callsite_id callsite = user_callsite(session, attr, sample, thread, address_count);
    const address_list *kernel = &session->kernel_chain;
    if (kernel->count)
        return address_space_extend(session->kernel_space, callsite, kernel->items, kernel->count);
    return callsite ? callsite : stacks_callsite(stacks, 0, frames_unknown(session->images));
}
