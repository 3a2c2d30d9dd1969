#include "readers/perfetto/heap_dumps.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "readers/perfetto/problems.h"

enum {
    CLIENT_TIMED_OUT = 1,
    CLIENT_STACK_BOUNDS = 2,
};

enum heap_flag {
    HEAP_OVERRAN = 1,
    HEAP_REJECTED = 2,
    HEAP_CORRUPTED = 4,
    HEAP_GUARDRAIL = 8,
};

/* In a dump at the peak, the first two are what was live then. */
struct totals {
    uint64_t bytes, count, freed_bytes, freed_count;
};

/* What the dumps so far have said of one call stack id. */
struct account {
    uint64_t callstack_id;
    struct totals totals;
    callsite_id callsite; /* 0 while the id is not in use */
    uint32_t last_dump;
};

/* One heap of one process. */
struct heap {
    int64_t pid, interval_bytes;
    string_id name, labels;
    thread_id thread;
    bool is_peak, has_no_frees, has_peak_counts, is_in_dump;
    unsigned reported_flags;
    uint32_t dump_count;
    VECTOR(struct account) accounts;
    size_t next_account;        /* after the one that was found last */
    struct map account_indexes; /* by call stack id; index + 1 */
};

struct held_sample {
    struct heap *heap;
    uint64_t callstack_id;
    struct totals totals;
};

/* The dumps of one sequence. Samples come before the stacks that they name, so they are held
 * until their dump is complete. */
struct heap_source {
    struct sequence *sequence;
    VECTOR(struct heap *) heaps;
    struct map heap_indexes; /* by pid and name; index + 1 */
    uint64_t next_index;

    /* The dump that is being read. */
    int64_t time_ns;
    bool has_gap;
    VECTOR(struct heap *) dumped;
    VECTOR(struct held_sample) held;
    struct stack_tables own_tables;
};

static struct heap *find_heap(struct profile *profile, struct heap_source *source,
                              const Trace__ProcessHeap *process) {
    const char *name =
        process->heap_name && *process->heap_name ? process->heap_name : "libc.malloc";
    string_id name_id = profile_intern(profile, name);
    uint32_t *index = map_insert(&source->heap_indexes, map_pair((uint32_t)process->pid, name_id));
    if (!*index) {
        char *labels = memory_format("heap=%s", name);
        struct heap heap = {.pid = (uint32_t)process->pid,
                            .name = name_id,
                            .labels = profile_intern(profile, labels),
                            .has_no_frees = strcmp(name, "com.android.art") == 0};
        free(labels);
        heap.thread = tasks_thread_in(&profile->tasks, heap.pid, heap.pid);
        problems_add(profile, PROBLEM_HEAP_NO_FREES, heap.has_no_frees);
        vector_push(&source->heaps, memory_copy(&heap, sizeof heap));
        *index = (uint32_t)source->heaps.count;
    }
    return source->heaps.items[*index - 1];
}

/* The flags repeat in every part of every later dump, and are reported once. */
static void report_flags(struct profile *profile, struct heap *heap,
                         const Trace__ProcessHeap *process) {
    static const struct {
        enum heap_flag flag;
        const char *id, *message;
    } reports[] = {
        {HEAP_OVERRAN, "heap-buffer-overran",
         "allocated faster than the profiler could read, so its profile ends early. Record with "
         "block_client, a larger shared buffer or a larger interval."},
        {HEAP_REJECTED, "heap-rejected",
         "was not profiled, because another capture holds it. Stop that capture first."},
        {HEAP_CORRUPTED, "heap-client-failed",
         "has a profile that ends early, because its shared buffer was corrupted or its stack "
         "could not be found. Look for memory errors, or for stacks that the program made itself."},
        {HEAP_GUARDRAIL, "profiler-stopped",
         "has a profile that ends early, because heapprofd reached its limit of memory or CPU "
         "time. Use a larger interval, or raise the limit."},
    };
    unsigned flags =
        (process->buffer_overran || process->client_error == CLIENT_TIMED_OUT ? HEAP_OVERRAN : 0) |
        (process->rejected_concurrent ? HEAP_REJECTED : 0) |
        (process->buffer_corrupted || process->client_error == CLIENT_STACK_BOUNDS ? HEAP_CORRUPTED
                                                                                   : 0) |
        (process->hit_guardrail ? HEAP_GUARDRAIL : 0);
    for (size_t i = 0; i < COUNT_OF(reports); i++)
        if (flags & ~heap->reported_flags & reports[i].flag)
            health_add(&profile->health, reports[i].id, SEVERITY_LOSS, 1, "Process %" PRId64 " %s",
                       heap->pid, reports[i].message);
    heap->reported_flags |= flags;
}

static void hold_process(struct profile *profile, struct heap_source *source,
                         const Trace__ProcessHeap *process) {
    struct heap *heap = find_heap(profile, source, process);
    report_flags(profile, heap, process);
    if (process->rejected_concurrent && !process->n_samples)
        return;
    if (!heap->is_in_dump)
        vector_push(&source->dumped, heap);
    heap->is_in_dump = true;
    if (process->sampling_interval_bytes)
        heap->interval_bytes = (int64_t)MIN(process->sampling_interval_bytes, INT64_MAX);
    /* Before Android 12, which added this field, counts at the peak were wrong. */
    heap->has_peak_counts |= process->orig_sampling_interval_bytes != 0;
    for (size_t i = 0; i < process->n_samples; i++) {
        const Trace__HeapSample *sample = process->samples[i];
        struct totals totals = {sample->self_allocated, sample->alloc_count, sample->self_freed,
                                sample->free_count};
        if (sample->has_self_max) {
            totals = (struct totals){sample->self_max,
                                     heap->has_peak_counts ? sample->self_max_count : 0};
            heap->is_peak = true;
        }
        vector_push(&source->held, (struct held_sample){heap, sample->callstack_id, totals});
    }
}

/* Records the step from the account's totals to `next`. */
static void add_change(struct profile *profile, const struct heap *heap, int64_t time_ns,
                       struct account *account, struct totals next) {
    const struct totals *last = &account->totals;
    int64_t bytes = (int64_t)(next.bytes - last->bytes),
            count = (int64_t)(next.count - last->count);
    int64_t values[HEAP_COLUMN_COUNT] = {0};
    if (heap->is_peak) {
        values[HEAP_PEAK_BYTES] = bytes;
        values[HEAP_PEAK_COUNT] = count;
    } else {
        values[HEAP_ALLOCATED_BYTES] = bytes;
        values[HEAP_ALLOCATED_COUNT] = count;
        if (!heap->has_no_frees) {
            values[HEAP_NET_BYTES] =
                wrapping_subtract(bytes, (int64_t)(next.freed_bytes - last->freed_bytes));
            values[HEAP_NET_COUNT] =
                wrapping_subtract(count, (int64_t)(next.freed_count - last->freed_count));
        }
    }
    account->totals = next;
    if (memcmp(values, (int64_t[HEAP_COLUMN_COUNT]){0}, sizeof values) == 0)
        return;
    struct samples *table = heap->is_peak ? heap_peaks(profile) : heap_changes(profile);
    samples_add(table, (struct sample){time_ns, heap->thread, account->callsite}, values);
    samples_set_labels(table, heap->labels);
}

/* The producer forgets a stack that holds nothing, and counts from zero if it comes back. */
static void close_account(struct profile *profile, const struct heap *heap, int64_t time_ns,
                          struct account *account) {
    struct totals last = account->totals;
    add_change(profile, heap, time_ns, account,
               heap->is_peak ? (struct totals){0}
                             : (struct totals){last.bytes, last.count, last.bytes, last.count});
    *account = (struct account){account->callstack_id};
}

static bool has_shrunk(const struct totals *last, const struct totals *next) {
    return next->bytes < last->bytes || next->count < last->count ||
           next->freed_bytes < last->freed_bytes || next->freed_count < last->freed_count;
}

static struct account *find_account(struct heap *heap, uint64_t callstack_id) {
    /* Dumps list their stacks in much the same order each time. */
    if (heap->next_account < heap->accounts.count &&
        heap->accounts.items[heap->next_account].callstack_id == callstack_id)
        return &heap->accounts.items[heap->next_account++];
    uint32_t *index = map_insert(&heap->account_indexes, callstack_id);
    if (!*index) {
        vector_push(&heap->accounts, (struct account){callstack_id});
        *index = (uint32_t)heap->accounts.count;
    }
    heap->next_account = *index;
    return &heap->accounts.items[*index - 1];
}

static callsite_id find_stack(struct code *code, struct heap_source *source, uint64_t id,
                              callsite_id known) {
    callsite_id callsite;
    if (stack_tables_find(&source->own_tables, code, id, &callsite) ||
        stack_tables_find(&source->sequence->stacks, code, id, &callsite))
        return callsite ? callsite : code_placeholder(code, "[no stack]");
    if (known)
        return known;
    problems_add(code->profile, PROBLEM_INVALID_CALLSTACK, 1);
    return code_placeholder(code, "[unknown stack]");
}

static void apply_sample(struct heap_dumps *dumps, struct heap_source *source,
                         const struct held_sample *sample) {
    struct heap *heap = sample->heap;
    struct account *account = find_account(heap, sample->callstack_id);
    callsite_id callsite = find_stack(dumps->code, source, sample->callstack_id, account->callsite);
    if (account->callsite && (account->callsite != callsite ||
                              (!heap->is_peak && has_shrunk(&account->totals, &sample->totals))))
        close_account(dumps->profile, heap, source->time_ns, account);
    if (!account->callsite && map_get(&dumps->code->broken_callsites, callsite))
        problems_add(dumps->profile, PROBLEM_HEAP_BROKEN_STACK, 1);
    account->callsite = callsite;
    account->last_dump = heap->dump_count;
    add_change(dumps->profile, heap, source->time_ns, account, sample->totals);
}

/* Closes the accounts that the dump left out, and drops them once they are the greater part. */
static void close_absent(struct profile *profile, struct heap *heap, int64_t time_ns) {
    size_t open_count = 0;
    vector_each (account, &heap->accounts) {
        if (account->callsite && account->last_dump != heap->dump_count)
            close_account(profile, heap, time_ns, account);
        open_count += account->callsite != 0;
    }
    if (open_count * 2 >= heap->accounts.count)
        return;
    map_clear(&heap->account_indexes);
    size_t kept = 0;
    vector_each (account, &heap->accounts) {
        if (account->callsite) {
            heap->accounts.items[kept++] = *account;
            map_put(&heap->account_indexes, account->callstack_id, (uint32_t)kept);
        }
    }
    heap->accounts.count = kept;
}

static void list_dump(struct profile *profile, const struct heap *heap, int64_t time_ns) {
    /* An empty dump does not say which kind it is, and still shows that nothing was live. */
    if (heap->is_peak)
        heap_peaks(profile);
    else if (heap->accounts.count || !profile->heap_peaks)
        heap_changes(profile);
    if (!heap->has_no_frees)
        profile->default_metric = "unreleased-bytes";
    else if (!profile->heap_dumps.count)
        profile->default_metric = "allocated-bytes";
    process_id process = profile->tasks.threads.items[heap->thread].process;
    vector_push(&profile->heap_dumps,
                (struct heap_dump){time_ns, process, heap->name, heap->interval_bytes});
}

static void end_dump(struct heap_dumps *dumps, struct heap_source *source, bool is_complete) {
    vector_each (heap, &source->dumped) {
        (*heap)->is_in_dump = is_complete || !(*heap)->dump_count;
        (*heap)->dump_count++;
    }
    vector_each (sample, &source->held)
        if (sample->heap->is_in_dump)
            apply_sample(dumps, source, sample);
    vector_each (heap, &source->dumped) {
        if (!(*heap)->is_in_dump)
            continue;
        (*heap)->is_in_dump = false;
        list_dump(dumps->profile, *heap, source->time_ns);
        if (!source->has_gap)
            close_absent(dumps->profile, *heap, source->time_ns);
    }
    source->dumped.count = source->held.count = 0;
    source->has_gap = false;
    stack_tables_free(&source->own_tables);
}

void heap_dumps_read(struct heap_dumps *dumps, struct sequence *sequence, int64_t time_ns,
                     const Trace__ProfilePacket *packet) {
    if (!sequence->heap_source) {
        sequence->heap_source = memory_zeroed(1, sizeof *sequence->heap_source);
        sequence->heap_source->sequence = sequence;
        vector_push(&dumps->sources, sequence->heap_source);
    }
    struct heap_source *source = sequence->heap_source;
    if (packet->has_index && packet->index > source->next_index) {
        problems_add(dumps->profile, PROBLEM_HEAP_PACKET_GAP,
                     (int64_t)MIN(packet->index - source->next_index, INT64_MAX));
        source->has_gap = true;
    }
    source->next_index = packet->index + 1;
    if (!source->dumped.count)
        source->time_ns = time_ns;
    stack_tables_read_dump(&source->own_tables, dumps->code, packet);
    for (size_t i = 0; i < packet->n_process_dumps; i++)
        hold_process(dumps->profile, source, packet->process_dumps[i]);
    if (!packet->continued)
        end_dump(dumps, source, true);
}

void heap_dumps_finish(struct heap_dumps *dumps) {
    vector_each (source, &dumps->sources) {
        problems_add(dumps->profile, PROBLEM_HEAP_UNFINISHED, (*source)->dumped.count != 0);
        end_dump(dumps, *source, false);
    }
}

static void free_source(struct heap_source *source) {
    vector_each (heap, &source->heaps) {
        vector_free(&(*heap)->accounts);
        map_free(&(*heap)->account_indexes);
        free(*heap);
    }
    vector_free(&source->heaps);
    map_free(&source->heap_indexes);
    vector_free(&source->dumped);
    vector_free(&source->held);
    stack_tables_free(&source->own_tables);
    free(source);
}

void heap_dumps_free(struct heap_dumps *dumps) {
    vector_each (source, &dumps->sources)
        free_source(*source);
    vector_free(&dumps->sources);
}
