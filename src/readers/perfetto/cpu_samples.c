#include "readers/perfetto/cpu_samples.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "readers/perfetto/interned.h"
#include "readers/perfetto/problems.h"

enum {
    MOST_EVENTS = 64,
    MOST_COLUMNS = 16, /* the timebase and its followers */
    UNWIND_ERROR_NONE = 1,
    STOPPED_BY_GUARDRAIL = 1,
    NO_CPU = -1,
};

#define OFF_CPU "off-cpu"

struct measure {
    string_id name, unit;
};

struct event_table {
    struct measure columns[MOST_COLUMNS];
    size_t column_count;
    int64_t period_ns;
    struct samples *samples; /* NULL until the first sample */
    bool is_weighted, holds_totals, weights_vary;
};

struct counts {
    uint64_t of[MOST_COLUMNS];
};

/* The perf samples of one sequence. */
struct sampler {
    struct event_table *table;
    int64_t fixed_weight;
    bool trusts_counts;
    size_t follower_count;
    VECTOR(struct counts) previous;
    struct map previous_by_cpu;
};

/* As simpleperf spells them. */
static const char *const counter_names[] = {
    [TRACE__PERF_COUNTER__CPU_CLOCK] = "cpu-clock",
    [TRACE__PERF_COUNTER__PAGE_FAULTS] = "page-faults",
    [TRACE__PERF_COUNTER__TASK_CLOCK] = "task-clock",
    [TRACE__PERF_COUNTER__CONTEXT_SWITCHES] = "context-switches",
    [TRACE__PERF_COUNTER__CPU_MIGRATIONS] = "cpu-migrations",
    [TRACE__PERF_COUNTER__MINOR_FAULTS] = "minor-faults",
    [TRACE__PERF_COUNTER__MAJOR_FAULTS] = "major-faults",
    [TRACE__PERF_COUNTER__ALIGNMENT_FAULTS] = "alignment-faults",
    [TRACE__PERF_COUNTER__EMULATION_FAULTS] = "emulation-faults",
    [TRACE__PERF_COUNTER__CPU_CYCLES] = "cpu-cycles",
    [TRACE__PERF_COUNTER__INSTRUCTIONS] = "instructions",
    [TRACE__PERF_COUNTER__CACHE_REFERENCES] = "cache-references",
    [TRACE__PERF_COUNTER__CACHE_MISSES] = "cache-misses",
    [TRACE__PERF_COUNTER__BRANCH_INSTRUCTIONS] = "branch-instructions",
    [TRACE__PERF_COUNTER__BRANCH_MISSES] = "branch-misses",
    [TRACE__PERF_COUNTER__BUS_CYCLES] = "bus-cycles",
    [TRACE__PERF_COUNTER__STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend",
    [TRACE__PERF_COUNTER__STALLED_CYCLES_BACKEND] = "stalled-cycles-backend",
    [TRACE__PERF_COUNTER__REF_CYCLES] = "ref-cycles",
};

static bool is_clock_name(const char *name) {
    return text_starts_with(name, "cpu-clock") || text_starts_with(name, "task-clock") ||
           strcmp(name, OFF_CPU) == 0;
}

/* With no event and no name, Perfetto samples the CPU's clock. */
static struct measure describe_event(struct profile *profile, const char *name, uint32_t counter,
                                     const Trace__Tracepoint *tracepoint,
                                     const Trace__RawEvent *raw) {
    char *kind;
    if (tracepoint)
        kind = memory_text(tracepoint->name ? tracepoint->name : "tracepoint");
    else if (raw)
        kind = memory_format("raw-%u-0x%" PRIx64, raw->type, raw->config);
    else if (counter && counter < COUNT_OF(counter_names))
        kind = memory_text(counter_names[counter]);
    else
        kind = counter ? memory_format("counter-%u", counter)
                       : memory_text(name && *name ? name : "cpu-clock");
    name = name && *name ? name : kind;
    struct measure event = {
        profile_intern(profile, name),
        profile_intern(profile, is_clock_name(kind) || is_clock_name(name) ? "ns" : "count")};
    free(kind);
    return event;
}

/* NULL when there are too many. */
static struct event_table *find_table(struct cpu_samples *cpu, struct measure event) {
    vector_each (table, &cpu->tables)
        if ((*table)->columns[0].name == event.name)
            return *table;
    if (cpu->tables.count == MOST_EVENTS)
        return NULL;
    struct event_table table = {.columns = {event}, .column_count = 1};
    vector_push(&cpu->tables, memory_copy(&table, sizeof table));
    return vector_last(&cpu->tables);
}

static struct sampler *sampler_of(struct cpu_samples *cpu, struct sequence *sequence) {
    if (!sequence->sampler) {
        sequence->sampler = memory_zeroed(1, sizeof *sequence->sampler);
        vector_push(&cpu->samplers, sequence->sampler);
    }
    return sequence->sampler;
}

/* Returns how many of the followers have a column. A table with rows cannot gain any. */
static size_t place_followers(struct profile *profile, struct event_table *table,
                              const Trace__PerfSampleDefaults *defaults) {
    size_t placed = 0;
    for (; placed < MIN(defaults->n_followers, MOST_COLUMNS - 1); placed++) {
        const Trace__PerfSampleDefaults__Follower *follower = defaults->followers[placed];
        struct measure event =
            describe_event(profile, follower->name, follower->has_counter ? follower->counter : 0,
                           follower->tracepoint, follower->raw_event);
        if (placed + 1 == table->column_count && !table->samples)
            table->columns[table->column_count++] = event;
        if (table->columns[placed + 1].name != event.name)
            break;
    }
    return placed;
}

void cpu_samples_read_defaults(struct cpu_samples *cpu, struct sequence *sequence,
                               const Trace__PerfSampleDefaults *defaults) {
    const Trace__Timebase *timebase = defaults->timebase;
    if (!timebase)
        return;
    struct profile *profile = cpu->profile;
    struct measure event =
        describe_event(profile, timebase->name, timebase->has_counter ? timebase->counter : 0,
                       timebase->tracepoint, timebase->raw_event);
    struct sampler *sampler = sampler_of(cpu, sequence);
    if (!(sampler->table = find_table(cpu, event)))
        return;
    bool is_clock = strcmp(profile_text(profile, event.unit), "ns") == 0;
    int64_t interval_ns = timebase->frequency ? (int64_t)(NS_PER_SECOND / timebase->frequency) : 0;
    int64_t period = (int64_t)MIN(timebase->period, INT64_MAX);
    bool is_exact =
        timebase->counts_are_weights || strcmp(profile_text(profile, event.name), OFF_CPU) == 0;
    sampler->fixed_weight = is_exact ? 0 : period ? period : is_clock ? interval_ns : 0;
    sampler->trusts_counts = is_exact || !cpu->counts_include_others;
    sampler->follower_count =
        sampler->trusts_counts ? place_followers(profile, sampler->table, defaults) : 0;
    if (!sampler->table->samples)
        sampler->table->period_ns = is_clock && period ? period : interval_ns;
}

/* The first event that was declared and has samples of running threads; NULL when none has. */
static const struct event_table *main_table(const struct cpu_samples *cpu) {
    vector_each (table, &cpu->tables)
        if ((*table)->samples && (*table)->samples->kind == SAMPLES_CPU)
            return *table;
    return NULL;
}

/* `samples` counts the main event. Others that have no weights are counted under their own names.
 */
static void publish_metrics(struct cpu_samples *cpu) {
    struct profile *profile = cpu->profile;
    vector_each (entry, &cpu->tables) {
        const struct event_table *table = *entry;
        struct metric metric = {"samples", "count", METRIC_FLOW, table->samples,
                                METRIC_COUNTS_ROWS};
        if (!table->samples)
            continue;
        if (table == main_table(cpu)) {
            profile_add_metric(profile, metric);
        } else if (!table->is_weighted) {
            char *name = memory_format(
                "%s-samples",
                table->columns[0].name ? profile_text(profile, table->columns[0].name) : "other");
            metric.name = name;
            profile_add_metric(profile, metric);
            free(name);
        }
        for (size_t column = 0; table->is_weighted && column < table->column_count; column++) {
            metric.name = profile_text(profile, table->columns[column].name);
            metric.unit = profile_text(profile, table->columns[column].unit);
            metric.column = (int)column;
            if (!profile_find_metric(profile, metric.name))
                profile_add_metric(profile, metric);
        }
    }
}

/* `weights` is NULL when they are not known. */
static void add_row(struct cpu_samples *cpu, struct event_table *table, struct sample row,
                    int64_t cpu_number, const int64_t *weights) {
    static const int64_t no_weights[MOST_COLUMNS];
    if (!table) {
        problems_add_not_decoded(cpu->profile, "samples of more than 64 events", 1);
        return;
    }
    if (!table->samples) {
        bool is_off_cpu = strcmp(profile_text(cpu->profile, table->columns[0].name), OFF_CPU) == 0;
        table->is_weighted = (weights || is_off_cpu) && table->columns[0].name;
        table->samples = profile_add_samples(cpu->profile,
                                             table->holds_totals ? SAMPLES_UNTIMED
                                             : is_off_cpu        ? SAMPLES_OFF_CPU
                                                                 : SAMPLES_CPU,
                                             table->is_weighted ? table->column_count : 0);
        table->samples->period_ns = table->period_ns;
        publish_metrics(cpu);
    }
    samples_add(table->samples, row, weights ? weights : no_weights);
    if (table->is_weighted && weights)
        table->weights_vary |= weights[0] != table->samples->values.items[0];
    if (cpu_number != NO_CPU)
        samples_set_cpu(table->samples, (uint32_t)cpu_number);
}

static callsite_id find_stack(struct cpu_samples *cpu, struct sequence *sequence, uint64_t iid) {
    callsite_id callsite;
    bool is_known = stack_tables_find(&sequence->stacks, cpu->code, iid, &callsite);
    if (is_known && callsite)
        return callsite;
    if (is_known || !iid)
        return code_placeholder(cpu->code, "[no stack]");
    cpu->invalid_count++;
    return code_placeholder(cpu->code, "[unknown stack]");
}

/* Counts run on for each CPU, through samples that were skipped too. */
static void measure_rises(struct sampler *sampler, const Trace__PerfSample *sample,
                          int64_t *rises) {
    uint32_t *index = map_insert(&sampler->previous_by_cpu, sample->cpu);
    if (!*index) {
        vector_push(&sampler->previous, (struct counts){0});
        *index = (uint32_t)sampler->previous.count;
    }
    uint64_t *previous = sampler->previous.items[*index - 1].of;
    for (size_t column = 0; column <= MIN(sample->n_follower_counts, sampler->follower_count);
         column++) {
        uint64_t count = column ? sample->follower_counts[column - 1] : sample->timebase_count;
        rises[column] =
            (int64_t)MIN(count < previous[column] ? count : count - previous[column], INT64_MAX);
        previous[column] = count;
    }
}

/* False when the packet is a sample. */
static bool read_profiler_news(struct profile *profile, const Trace__PerfSample *sample) {
    if (sample->kernel_records_lost) {
        health_add(&profile->health, "perf-records-lost", SEVERITY_LOSS,
                   (int64_t)MIN(sample->kernel_records_lost, INT64_MAX),
                   "The kernel dropped records on CPU %u because its ring buffer was full. Lower "
                   "the frequency, or use a larger ring buffer.",
                   sample->cpu);
    } else if (sample->producer_event) {
        problems_add(profile, PROBLEM_PROFILER_GUARDRAIL,
                     sample->producer_event->source_stop_reason == STOPPED_BY_GUARDRAIL);
    } else if (!sample->has_sample_skipped_reason) {
        return false;
    } else if (sample->sample_skipped_reason != TRACE__PERF_SAMPLE__SKIP_REASON__OUT_OF_SCOPE) {
        bool is_overload =
            sample->sample_skipped_reason == TRACE__PERF_SAMPLE__SKIP_REASON__QUEUE_FULL;
        problems_add(profile, is_overload ? PROBLEM_SAMPLE_QUEUE_FULL : PROBLEM_SAMPLE_UNREAD, 1);
    }
    return true;
}

void cpu_samples_read_perf(struct cpu_samples *cpu, struct sequence *sequence, int64_t time_ns,
                           const Trace__PerfSample *sample) {
    if (!sequence->sampler)
        sampler_of(cpu, sequence)->table = find_table(cpu, (struct measure){0});
    struct sampler *sampler = sequence->sampler;
    int64_t weights[MOST_COLUMNS] = {0};
    bool is_counted = sampler->trusts_counts && sample->has_timebase_count;
    if (is_counted && (!sampler->fixed_weight || sampler->follower_count))
        measure_rises(sampler, sample, weights);
    if (sampler->fixed_weight)
        weights[0] = sampler->fixed_weight;
    if (read_profiler_news(cpu->profile, sample))
        return;
    cpu->partial_count += sample->unwind_error > UNWIND_ERROR_NONE;
    struct sample row = {time_ns, tasks_thread_in(&cpu->profile->tasks, sample->pid, sample->tid),
                         find_stack(cpu, sequence, sample->callstack_iid)};
    add_row(cpu, sampler->table, row, sample->has_cpu ? (int64_t)sample->cpu : NO_CPU,
            is_counted || sampler->fixed_weight ? weights : NULL);
}

static callsite_id read_stack_in_place(struct code *code, const Trace__StackSample__Stack *stack) {
    code_begin_stack(code);
    for (size_t i = 0; i < stack->n_frames; i++)
        code_push_frame(
            code, code_frame(code, (struct frame){.given = code_location(code, stack->frames[i])}));
    return code_end_stack(code);
}

static int64_t cpu_of(const struct sequence *sequence, const Trace__StackSample *sample) {
    uint32_t cpu;
    if (sample->execution)
        return sample->execution->has_cpu ? (int64_t)sample->execution->cpu : NO_CPU;
    return interned_find(&sequence->tables[TABLE_SAMPLE_CPUS], sample->execution_iid, &cpu)
               ? (int64_t)cpu
               : NO_CPU;
}

void cpu_samples_read_stack(struct cpu_samples *cpu, struct sequence *sequence, int64_t time_ns,
                            const Trace__StackSample *sample) {
    struct sample row = {time_ns};
    if (sample->task)
        row.thread = sequence_sample_thread(cpu->profile, sample->task);
    else
        interned_find(&sequence->tables[TABLE_SAMPLE_THREADS], sample->task_iid, &row.thread);
    row.callsite = sample->callstack && sample->callstack->n_frames
                       ? read_stack_in_place(cpu->code, sample->callstack)
                       : find_stack(cpu, sequence, sample->callstack_iid);
    struct sample_counter counter = sequence->defaults.sample_counter;
    uint32_t index;
    if (sample->counter)
        counter = sequence_sample_counter(cpu->profile, sample->counter);
    else if (interned_find(&sequence->tables[TABLE_SAMPLE_COUNTERS], sample->counter_iid, &index))
        counter = sequence->sample_counters.items[index];
    int64_t weights[MOST_COLUMNS] = {
        wrapping_multiply((int64_t)sample->weight, counter.multiplier)};
    cpu->partial_count +=
        (sample->unwind_error && *sample->unwind_error) || sample->unwind_error_iid;
    cpu->follower_count += sample->n_follower_weights > 0;
    struct event_table *table = find_table(cpu, (struct measure){counter.name, counter.unit});
    if (table)
        table->holds_totals = counter.holds_totals;
    add_row(cpu, table, row, cpu_of(sequence, sample), sample->has_weight ? weights : NULL);
}

void cpu_samples_read_streaming(struct cpu_samples *cpu, struct sequence *sequence,
                                struct clocks *clocks, const Trace__StreamingProfile *samples) {
    size_t count = MIN(samples->n_callstack_iid, samples->n_timestamp_delta_us);
    problems_add(cpu->profile, PROBLEM_MALFORMED_EVENT,
                 (int64_t)(samples->n_callstack_iid - count));
    for (size_t i = 0; i < count; i++) {
        sequence->reference_us =
            wrapping_add(sequence->reference_us, samples->timestamp_delta_us[i]);
        struct sample row = {clocks_convert_legacy(clocks, sequence->reference_us),
                             sequence->thread,
                             find_stack(cpu, sequence, samples->callstack_iid[i])};
        add_row(cpu, find_table(cpu, (struct measure){0}), row, NO_CPU, NULL);
    }
}

/* A count of samples misstates the shares of an event whose period the kernel keeps adjusting. */
static void choose_default_metric(struct cpu_samples *cpu) {
    struct profile *profile = cpu->profile;
    const struct event_table *table = main_table(cpu);
    if (!table || profile->heap_dumps.count)
        return;
    const char *event = profile_text(profile, table->columns[0].name);
    profile->default_metric = table->weights_vary && !is_clock_name(event) ? event : NULL;
}

void cpu_samples_settle(struct cpu_samples *cpu) {
    choose_default_metric(cpu);
    problems_add(cpu->profile, PROBLEM_PARTIAL_STACK, cpu->partial_count);
    problems_add(cpu->profile, PROBLEM_INVALID_CALLSTACK, cpu->invalid_count);
    problems_add_not_decoded(cpu->profile, "further weights of stack samples", cpu->follower_count);
    cpu->partial_count = cpu->invalid_count = cpu->follower_count = 0;
}

void cpu_samples_free(struct cpu_samples *cpu) {
    vector_each (table, &cpu->tables)
        free(*table);
    vector_each (sampler, &cpu->samplers) {
        vector_free(&(*sampler)->previous);
        map_free(&(*sampler)->previous_by_cpu);
        free(*sampler);
    }
    vector_free(&cpu->tables);
    vector_free(&cpu->samplers);
}
