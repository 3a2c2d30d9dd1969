#include "capture/agent/collector.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "capture/agent/ledger.h"
#include "capture/agent/programs.h"
#include "capture/local/launched.h"
#include "readers/perf/address_space.h"

enum {
    ALLOCATION_FIELDS = 2,
    SAMPLE_FIELDS = 3 + AGENT_NAME_BYTES / sizeof(uint64_t),
    MOST_SIZE_BITS = 52,
    MOST_PERIODS = 1 << 20,
    /* An agent that waits for room hears of it this often. */
    WORDS_PER_RELEASE = AGENT_RING_WORDS / 16,
};

struct followed {
    struct link link;
    struct ledger ledger;
    struct address_space *space;
    bool has_mappings;
    struct map callsites; /* by the hash of a stack as it was sent: the id + 1 */
    uint64_t dropped_heap_records, dropped_samples, has_missed_program;
};

struct collector {
    const struct agent_settings *settings;
    struct profile *profile;
    struct images *images;
    findings *health;
    struct samples *cpu_samples;
    VECTOR(struct followed) processes;
    vector_u32 ended;
    struct map programs_checked;
    int64_t stacks_by_end[STACK_BROKEN + 1];
    bool has_heard;
    struct link_record record;
};

struct collector *collector_create(const struct agent_settings *settings, struct profile *profile,
                                   struct images *images) {
    struct collector *collector = memory_zeroed(1, sizeof *collector);
    collector->settings = settings;
    collector->profile = profile;
    collector->images = images;
    collector->health = &profile->health;
    if (settings->period_ns) {
        struct samples *samples = profile_add_samples(profile, SAMPLES_CPU, 1);
        samples->period_ns = (int64_t)settings->period_ns;
        profile_add_metric(
            profile, (struct metric){"samples", "count", METRIC_FLOW, samples, METRIC_COUNTS_ROWS});
        profile_add_metric(profile, (struct metric){"cpu-clock", "ns", METRIC_FLOW, samples, 0});
        collector->cpu_samples = samples;
    }
    return collector;
}

/* Programs allocate from the same stacks again and again, so most need one hash and one lookup. */
static callsite_id read_stack(struct collector *collector, struct followed *process,
                              size_t field_count) {
    const uint64_t *stack = collector->record.words + field_count;
    size_t frame_count = collector->record.count - field_count - 1;
    collector->stacks_by_end[MIN(stack[0], STACK_BROKEN)]++;
    /* An agent that cannot see /proc sends no mappings. */
    if (!process->has_mappings)
        address_space_read_proc(process->space, process->link.pid);
    process->has_mappings = true;
    uint32_t *known =
        map_insert(&process->callsites, pool_hash_bytes(stack + 1, frame_count * sizeof *stack));
    if (!*known)
        *known = 1 + address_space_callsite(process->space, stack + 1, frame_count);
    return *known - 1;
}

static string_id intern_name(struct collector *collector, const void *name) {
    return pool_intern(&collector->profile->strings, name, AGENT_NAME_BYTES);
}

static void add_sample(struct collector *collector, struct followed *process) {
    const uint64_t *fields = collector->record.words;
    struct tasks *tasks = &collector->profile->tasks;
    struct sample row = {.callsite = read_stack(collector, process, SAMPLE_FIELDS),
                         .thread = tasks_thread_in(tasks, process->link.pid, (uint32_t)fields[1])};
    tasks->threads.items[row.thread].name = intern_name(collector, &fields[3]);
    row.time_ns = (int64_t)(fields[0] & INT64_MAX);
    for (uint64_t i = 0; i < MIN(fields[2], MOST_PERIODS); i++)
        samples_add(collector->cpu_samples, row, &collector->cpu_samples->period_ns);
}

static void add_mapping(struct followed *process, const char *line) {
    struct region mapping;
    if (!address_space_parse_line(line, &mapping))
        return;
    address_space_add(process->space, &mapping);
    process->has_mappings = true;
    map_clear(&process->callsites);
}

static void check_program(struct collector *collector, char *name) {
    uint32_t *is_checked =
        map_insert(&collector->programs_checked, pool_hash_bytes(name, strlen(name)));
    if (*is_checked)
        return;
    *is_checked = true;
    struct launched program = {0};
    char *const words[] = {name, NULL};
    const char *obstacle =
        launched_find(&program, words, NULL) ? programs_find_obstacle(program.path) : NULL;
    if (obstacle)
        health_add(collector->health, "agent-not-loaded", SEVERITY_LOSS, 1,
                   "%s was run but is not in the profile: it %s, so the agent cannot be loaded "
                   "into it. Use a dynamically linked build that gains no privileges.",
                   name, obstacle);
    launched_free(&program);
}

static void apply_record(struct collector *collector, struct followed *process) {
    struct link_record *record = &collector->record;
    if (record->kind == RECORD_FREE) {
        ledger_release(&process->ledger, record->words[0]);
    } else if (record->kind == RECORD_ALLOCATION && record->count > ALLOCATION_FIELDS &&
               !(record->words[1] >> MOST_SIZE_BITS)) {
        ledger_allocate(&process->ledger, record->words[0], record->words[1],
                        read_stack(collector, process, ALLOCATION_FIELDS));
    } else if (record->kind == RECORD_SAMPLE && record->count > SAMPLE_FIELDS &&
               collector->cpu_samples) {
        add_sample(collector, process);
    } else if (record->kind == RECORD_MAPPING) {
        add_mapping(process, (char *)record->words);
    } else if (record->kind == RECORD_EXEC) {
        check_program(collector, (char *)record->words);
    } else if (record->kind != RECORD_NOTHING) {
        process->link.is_corrupt = true;
    }
}

static size_t read_ring(struct collector *collector, struct followed *process, bool is_last) {
    struct link *link = &process->link;
    uint64_t start = link->position, released = start;
    while (link->position - start < AGENT_RING_WORDS &&
           link_read(link, is_last, &collector->record)) {
        apply_record(collector, process);
        if (link->position - released >= WORDS_PER_RELEASE) {
            link_release_room(link);
            released = link->position;
        }
    }
    if (link->position != released)
        link_release_room(link);
    return link->position - start;
}

/* Returns how far a counter in the ring has risen. */
static int64_t take_rise(uint64_t now, uint64_t *seen) {
    uint64_t rise = now > *seen ? now - *seen : 0;
    *seen = now;
    return (int64_t)MIN(rise, UINT32_MAX);
}

static void note_drops(struct collector *collector, struct followed *process) {
    const struct agent_ring *ring = process->link.ring;
    health_add(collector->health, "heap-buffer-overran", SEVERITY_LOSS,
               take_rise(ring->dropped_heap_records, &process->dropped_heap_records),
               "Allocations and frees were dropped because stacktop stalled, so some memory is "
               "missing and some that was freed looks unreleased. Record again, and keep stacktop "
               "running and its output flowing.");
    health_add(collector->health, "perf-records-lost", SEVERITY_LOSS,
               take_rise(ring->dropped_samples, &process->dropped_samples),
               "CPU samples were dropped because stacktop fell behind the agent. Record again "
               "with a lower --frequency or a larger --interval.");
    health_add(collector->health, "agent-not-loaded", SEVERITY_LOSS,
               take_rise(ring->has_missed_program, &process->has_missed_program),
               "Processes started programs that are not in the profile, because those could not "
               "load the agent or reach stacktop, as in a chroot or a sandbox with its own network "
               "and /tmp. Run stacktop inside it.");
}

/* Reads what is left of the process's present program. */
static void end_link(struct collector *collector, struct followed *process) {
    link_stop(&process->link);
    read_ring(collector, process, true);
    note_drops(collector, process);
    health_add(collector->health, "heap-buffer-corrupted", SEVERITY_LOSS, process->link.is_corrupt,
               "A process overwrote the agent's buffer, and its profile ends there. Look for a "
               "stray write in the program.");
    link_close(&process->link);
    address_space_refresh_jit_names(process->space);
    address_space_free(process->space);
    map_free(&process->callsites);
}

static void end_process(struct collector *collector, size_t index) {
    struct followed *process = &collector->processes.items[index];
    end_link(collector, process);
    ledger_dump(&process->ledger, collector->profile, process->link.pid,
                clock_read_ns(CLOCK_BOOTTIME));
    ledger_free(&process->ledger);
    vector_push(&collector->ended, tasks_process(&collector->profile->tasks, process->link.pid));
    tasks_end_process(&collector->profile->tasks, process->link.pid);
    *process = collector->processes.items[--collector->processes.count];
}

/* Returns the ledger that a new program in this process goes on with. */
static struct ledger succeed(struct collector *collector, const struct link *link) {
    for (size_t i = 0; i < collector->processes.count; i++) {
        struct followed *earlier = &collector->processes.items[i];
        if (earlier->link.pid != link->pid)
            continue;
        if (link->hello.flags & HELLO_FORKED) {
            end_process(collector, i);
            break;
        }
        end_link(collector, earlier);
        struct ledger ledger = earlier->ledger;
        ledger_release_all(&ledger);
        *earlier = collector->processes.items[--collector->processes.count];
        return ledger;
    }
    return (struct ledger){(int64_t)collector->settings->interval_bytes};
}

void collector_add(struct collector *collector, const struct link *link) {
    collector->has_heard = true;
    string_id name = intern_name(collector, link->hello.name);
    if (!link->ring) {
        health_add(collector->health, "agent-not-loaded", SEVERITY_LOSS, 1,
                   "A process is not in the profile, because stacktop could not map its buffer. "
                   "Raise stacktop's limits on open files and memory.");
        return;
    }
    if (link->hello.flags == HELLO_OWN_ALLOCATOR && collector->settings->interval_bytes)
        health_add(collector->health, "heap-rejected", SEVERITY_LOSS, 1,
                   "%s has malloc built in, so its allocations bypass the agent. Link its "
                   "allocator as a shared library, or build it with the system's.",
                   profile_text(collector->profile, name));
    struct followed process = {.link = *link, .ledger = succeed(collector, link)};
    process.space = address_space_create(collector->images, link->pid);
    vector_push(&collector->processes, process);
    struct tasks *tasks = &collector->profile->tasks;
    process_id id = tasks_process(tasks, link->pid);
    tasks->processes.items[id].name = name;
}

size_t collector_read(struct collector *collector) {
    size_t most_words = 0;
    vector_each (process, &collector->processes) {
        size_t words = read_ring(collector, process, false);
        most_words = MAX(most_words, words);
    }
    return most_words;
}

void collector_sweep(struct collector *collector) {
    for (size_t i = collector->processes.count; i-- > 0;) {
        struct followed *process = &collector->processes.items[i];
        if (process->link.is_corrupt || (kill(process->link.pid, 0) != 0 && errno == ESRCH))
            end_process(collector, i);
        else
            note_drops(collector, process);
    }
}

void collector_dump(struct collector *collector, int64_t time_ns) {
    vector_each (process, &collector->processes)
        ledger_dump(&process->ledger, collector->profile, process->link.pid, time_ns);
}

static void explain_emptiness(struct collector *collector) {
    const int64_t *counts = collector->stacks_by_end;
    if (!collector->has_heard)
        health_add(collector->health, "agent-not-loaded", SEVERITY_LOSS, 1,
                   "The agent never reported from the program. It failed to start, or it is barred "
                   "from Unix sockets or from files of 5 MiB (ulimit -f).");
    else if (counts[STACK_WHOLE] || counts[STACK_TOO_DEEP] || counts[STACK_BROKEN])
        return;
    else if (collector->settings->interval_bytes)
        health_add(collector->health, "nothing-allocated", SEVERITY_NOTE, 1,
                   "No allocation was sampled. Record while the program is busy, or lower "
                   "--interval.");
    else
        health_add(collector->health, "empty-capture", SEVERITY_NOTE, 1,
                   "There are no CPU samples: the program was idle or ended at once.");
}

void collector_finish(struct collector *collector) {
    while (collector->processes.count)
        end_process(collector, collector->processes.count - 1);
    explain_emptiness(collector);
    health_add(collector->health, "broken-stacks", SEVERITY_WARNING,
               collector->stacks_by_end[STACK_BROKEN],
               "Stacks end early, in code that has neither unwind tables nor frame pointers. Build "
               "it with -fasynchronous-unwind-tables.");
    health_add(collector->health, "broken-stacks", SEVERITY_WARNING,
               collector->stacks_by_end[STACK_TOO_DEEP],
               "Stacks were deeper than %d frames, and lack their outermost callers. Use the "
               "bottom-up view for them.",
               AGENT_MOST_FRAMES);
}

const struct link *collector_link(const struct collector *collector, size_t index) {
    return index < collector->processes.count ? &collector->processes.items[index].link : NULL;
}

process_id collector_take_ended(struct collector *collector) {
    return collector->ended.count ? collector->ended.items[--collector->ended.count] : 0;
}

void collector_free(struct collector *collector) {
    if (!collector)
        return;
    while (collector->processes.count)
        end_process(collector, collector->processes.count - 1);
    vector_free(&collector->processes);
    vector_free(&collector->ended);
    map_free(&collector->programs_checked);
    free(collector);
}
