#include "readers/perfetto/ftrace.h"

#include <sched.h>
#include <string.h>

#include "base/numbers.h"
#include "readers/perfetto/atrace.h"
#include "readers/perfetto/counters.h"
#include "readers/perfetto/problems.h"

enum {
    MOST_CPUS = 4096,
    STATS_AT_START = 1,
    CLOCK_RAW = 4,
};

struct ftrace_cpu {
    struct cpu cpu;
    bool has_bundles;
    struct stream *frequency, *idle;
};

/* One bundle, as it is being read. */
struct bundle {
    struct ftrace *ftrace;
    struct profile *profile;
    struct threads *threads;
    struct scheduler scheduler;
    struct cpu *cpu;
    int64_t offset_ns; /* to `clock_id` */
    uint32_t clock_id;
    int64_t malformed_count, unknown_mark_count;
};

/* A place in the columns of compact switches or wakings. */
struct column {
    const uint64_t *steps;
    size_t next, count;
    uint64_t time; /* of the next; UINT64_MAX after the last */
};

/* NULL for a number that no machine has. */
static struct ftrace_cpu *find_cpu(struct ftrace *ftrace, uint32_t number) {
    if (number >= MOST_CPUS)
        return NULL;
    uint32_t *index = map_insert(&ftrace->cpu_indexes, number);
    if (!*index) {
        vector_push(&ftrace->cpus, memory_zeroed(1, sizeof(struct ftrace_cpu)));
        vector_last(&ftrace->cpus)->cpu.number = (uint16_t)number;
        *index = (uint32_t)ftrace->cpus.count;
    }
    return ftrace->cpus.items[*index - 1];
}

static int64_t convert(const struct bundle *bundle, uint64_t time) {
    return clocks_convert(bundle->ftrace->clocks, 0, bundle->clock_id,
                          time + (uint64_t)bundle->offset_ns);
}

static thread_id find_named(const struct bundle *bundle, int32_t tid, string_id name,
                            int64_t time_ns) {
    thread_id thread = threads_find(bundle->threads, tid, time_ns);
    threads_name(bundle->threads, thread, name, time_ns);
    return thread;
}

static thread_id find_by_comm(const struct bundle *bundle, int32_t tid, const char *comm,
                              int64_t time_ns) {
    return tid ? find_named(bundle, tid, profile_intern(bundle->profile, comm), time_ns) : 0;
}

static void add_value(const struct bundle *bundle, struct stream *stream, int64_t time_ns,
                      double value) {
    tracks_add(
        bundle->threads->tracks, stream,
        &(struct event){time_ns, .value = value, .kind = EVENT_VALUE, .is_from_kernel = true});
}

static void read_cpu_state(struct bundle *bundle, int64_t time_ns,
                           const Trace__FtraceEvent__CpuState *event, bool is_idle) {
    struct ftrace_cpu *cpu = find_cpu(bundle->ftrace, event->cpu_id);
    if (!cpu) {
        bundle->malformed_count++;
        return;
    }
    struct stream **stream = is_idle ? &cpu->idle : &cpu->frequency;
    if (!*stream)
        *stream = (is_idle ? counters_cpu_idle : counters_cpu_frequency)(bundle->threads->tracks,
                                                                         event->cpu_id);
    add_value(bundle, *stream, time_ns,
              is_idle && event->state == UINT32_MAX ? -1 : (double)event->state);
}

static void read_suspend(const struct bundle *bundle, int64_t time_ns,
                         const Trace__FtraceEvent__Suspend *event) {
    const uint64_t entering_cookie = UINT64_MAX;
    const char *action = event->action ? event->action : "";
    /* That step begins and ends on different CPUs, which its value names. */
    char *text =
        memory_format("%s(%d)", action, strcmp(action, "timekeeping_freeze") == 0 ? 0 : event->val);
    string_id name = profile_intern(bundle->profile, text);
    free(text);
    struct tracks *tracks = bundle->threads->tracks;
    struct stream *stream = tracks_find(
        tracks, (struct track_key){STREAM_OVERLAPPING_SLICES,
                                   profile_intern(bundle->profile, "Suspend/Resume Latency")});
    tracks_add(tracks, stream,
               &(struct event){
                   time_ns, .cookie = strcmp(action, "suspend_enter") == 0 ? entering_cookie : name,
                   .name = name, .kind = event->start ? EVENT_BEGIN_ONCE : EVENT_END,
                   .is_from_kernel = true});
    /* When it fails to freeze the processes, the kernel thaws them and never ends suspend_enter. */
    if (!event->start && strcmp(action, "thaw_processes") == 0)
        tracks_add(tracks, stream,
                   &(struct event){time_ns, .cookie = entering_cookie, .kind = EVENT_END,
                                   .is_from_kernel = true, .is_optional = true});
}

static void read_new_task(const struct bundle *bundle, int64_t time_ns, thread_id creator,
                          const Trace__FtraceEvent__NewTask *event) {
    threads_reclaim(bundle->threads, event->pid, time_ns);
    thread_id thread = find_by_comm(bundle, event->pid, event->comm, time_ns);
    if (event->clone_flags & CLONE_THREAD)
        threads_place_beside(bundle->threads, thread, creator);
    else
        threads_place(bundle->threads, thread, event->pid);
    scheduler_wake(&bundle->scheduler, time_ns, thread, creator);
}

/* Newer kernels leave out the id when a thread renames itself. */
static void read_rename(const struct bundle *bundle, int64_t time_ns, thread_id running,
                        const Trace__FtraceEvent__Rename *event) {
    thread_id thread = event->pid ? threads_find(bundle->threads, event->pid, time_ns) : running;
    threads_rename(bundle->threads, thread, profile_intern(bundle->profile, event->newcomm),
                   time_ns);
}

static void read_rss(const struct bundle *bundle, int64_t time_ns, thread_id thread,
                     const Trace__FtraceEvent__Rss *event) {
    static const char *const names[] = {"mem.rss.file", "mem.rss.anon", "mem.swap",
                                        "mem.rss.shmem"};
    process_id process = bundle->profile->tasks.threads.items[thread].process;
    if (!thread || (event->has_curr && !event->curr) ||
        (uint32_t)event->member >= COUNT_OF(names)) {
        undecoded_count(bundle->ftrace->undecoded, UNDECODED_KERNEL_EVENT,
                        TRACE__FTRACE_EVENT__EVENT_RSS_STAT);
        return;
    }
    struct track_key key = {.process = process, .thread = process ? 0 : thread};
    add_value(bundle,
              tracks_find_counter(bundle->threads->tracks, key, names[event->member], "bytes",
                                  COUNTER_PLAIN),
              time_ns, (double)event->size);
}

static void read_switch(const struct bundle *bundle, int64_t time_ns,
                        const Trace__FtraceEvent__Switch *event) {
    thread_id leaving = find_by_comm(bundle, event->prev_pid, event->prev_comm, time_ns);
    bundle->cpu->running = leaving;
    scheduler_switch(&bundle->scheduler, bundle->cpu, time_ns, event->prev_state,
                     find_by_comm(bundle, event->next_pid, event->next_comm, time_ns));
}

static void read_waking(const struct bundle *bundle, int64_t time_ns, thread_id waker,
                        const Trace__FtraceEvent__Task *event) {
    scheduler_wake(&bundle->scheduler, time_ns,
                   find_by_comm(bundle, event->pid, event->comm, time_ns), waker);
}

static void read_event(struct bundle *bundle, int64_t time_ns, const Trace__FtraceEvent *event) {
    struct tracks *tracks = bundle->threads->tracks;
    thread_id thread = threads_find(bundle->threads, event->pid, time_ns);
    switch (event->event_case) {
    case TRACE__FTRACE_EVENT__EVENT_PRINT:
        bundle->unknown_mark_count +=
            !event->print->buf || !atrace_read(bundle->threads, thread, time_ns, event->print->buf);
        break;
    case TRACE__FTRACE_EVENT__EVENT_SCHED_SWITCH:
        read_switch(bundle, time_ns, event->sched_switch);
        break;
    case TRACE__FTRACE_EVENT__EVENT_SCHED_WAKING:
        bundle->ftrace->has_waking = true;
        read_waking(bundle, time_ns, thread, event->sched_waking);
        break;
    case TRACE__FTRACE_EVENT__EVENT_SCHED_WAKEUP:
        if (!bundle->ftrace->has_waking)
            read_waking(bundle, time_ns, thread, event->sched_wakeup);
        break;
    case TRACE__FTRACE_EVENT__EVENT_SCHED_WAKEUP_NEW:
        read_waking(bundle, time_ns, thread, event->sched_wakeup_new);
        break;
    case TRACE__FTRACE_EVENT__EVENT_CPU_FREQUENCY:
        read_cpu_state(bundle, time_ns, event->cpu_frequency, false);
        break;
    case TRACE__FTRACE_EVENT__EVENT_CPU_IDLE:
        read_cpu_state(bundle, time_ns, event->cpu_idle, true);
        break;
    case TRACE__FTRACE_EVENT__EVENT_SUSPEND_RESUME:
        read_suspend(bundle, time_ns, event->suspend_resume);
        break;
    case TRACE__FTRACE_EVENT__EVENT_TASK_NEWTASK:
        read_new_task(bundle, time_ns, thread, event->task_newtask);
        break;
    case TRACE__FTRACE_EVENT__EVENT_TASK_RENAME:
        read_rename(bundle, time_ns, thread, event->task_rename);
        break;
    case TRACE__FTRACE_EVENT__EVENT_SCHED_PROCESS_EXIT: /* the thread runs on to its last switch */
        break;
    case TRACE__FTRACE_EVENT__EVENT_SCHED_PROCESS_FREE:
        threads_release(bundle->threads, event->sched_process_free->pid, time_ns);
        break;
    case TRACE__FTRACE_EVENT__EVENT_RSS_STAT:
        read_rss(bundle, time_ns, thread, event->rss_stat);
        break;
    case TRACE__FTRACE_EVENT__EVENT_GPU_FREQUENCY:
        add_value(bundle, counters_gpu_frequency(tracks, event->gpu_frequency->gpu_id), time_ns,
                  event->gpu_frequency->state);
        break;
    case TRACE__FTRACE_EVENT__EVENT_KGSL_GPU_FREQUENCY:
        add_value(bundle, counters_gpu_frequency(tracks, event->kgsl_gpu_frequency->gpu_id),
                  time_ns, event->kgsl_gpu_frequency->gpu_freq * 1e3);
        break;
    case TRACE__FTRACE_EVENT__EVENT_GPU_MEM_TOTAL:
        add_value(bundle, counters_gpu_memory(tracks, event->gpu_mem_total), time_ns,
                  (double)event->gpu_mem_total->size);
        break;
    default:
        undecoded_count_fields(bundle->ftrace->undecoded, UNDECODED_KERNEL_EVENT, &event->base);
    }
}

static void advance(struct column *column) {
    column->time =
        column->next < column->count ? column->time + column->steps[column->next] : UINT64_MAX;
}

/* Rows that not every column has are counted as malformed. */
static struct column open_column(struct bundle *bundle, const uint64_t *steps, size_t step_count,
                                 size_t shortest_other) {
    struct column column = {steps, .count = MIN(step_count, shortest_other)};
    bundle->malformed_count += (int64_t)(step_count - column.count);
    advance(&column);
    return column;
}

static thread_id find_compact(const struct bundle *bundle, int32_t tid,
                              const uint32_t *name_indexes, size_t index_count, size_t row,
                              int64_t time_ns) {
    const vector_u32 *names = &bundle->ftrace->names;
    bool is_named = row < index_count && name_indexes[row] < names->count;
    return find_named(bundle, tid, is_named ? names->items[name_indexes[row]] : 0, time_ns);
}

/* Who leaves the CPU and who wakes a thread are implied by the switch before, so the three kinds
 * are read merged by time. */
static void read_events(struct bundle *bundle, const Trace__FtraceBundle *message,
                        const Trace__CompactSched *compact) {
    struct column switches =
        open_column(bundle, compact->switch_timestamp, compact->n_switch_timestamp,
                    MIN(compact->n_switch_prev_state, compact->n_switch_next_pid));
    struct column wakings = open_column(bundle, compact->waking_timestamp,
                                        compact->n_waking_timestamp, compact->n_waking_pid);
    bundle->ftrace->has_waking |= wakings.count > 0;
    struct cpu *cpu = bundle->cpu;
    for (size_t plain = 0;;) {
        if (plain < message->n_event &&
            message->event[plain]->timestamp <= MIN(switches.time, wakings.time)) {
            const Trace__FtraceEvent *event = message->event[plain++];
            if (event->has_timestamp)
                read_event(bundle, cpu->last_ns = convert(bundle, event->timestamp), event);
            else
                bundle->malformed_count++;
        } else if (switches.next < switches.count && switches.time <= wakings.time) {
            size_t row = switches.next++;
            cpu->last_ns = convert(bundle, switches.time);
            thread_id next =
                find_compact(bundle, compact->switch_next_pid[row], compact->switch_next_comm_index,
                             compact->n_switch_next_comm_index, row, cpu->last_ns);
            scheduler_switch(&bundle->scheduler, cpu, cpu->last_ns, compact->switch_prev_state[row],
                             next);
            advance(&switches);
        } else if (wakings.next < wakings.count) {
            size_t row = wakings.next++;
            cpu->last_ns = convert(bundle, wakings.time);
            thread_id woken =
                find_compact(bundle, compact->waking_pid[row], compact->waking_comm_index,
                             compact->n_waking_comm_index, row, cpu->last_ns);
            scheduler_wake(&bundle->scheduler, cpu->last_ns, woken, cpu->running);
            advance(&wakings);
        } else {
            return;
        }
    }
}

/* A CPU's first bundle says since when its events are all there. */
static void raise_start(const struct bundle *bundle, const Trace__FtraceBundle *message) {
    const struct ftrace *ftrace = bundle->ftrace;
    struct tracks *tracks = bundle->threads->tracks;
    uint64_t whole_since =
        MAX(message->previous_bundle_end_timestamp, message->last_read_event_timestamp);
    if (whole_since)
        tracks->kernel_start_ns = MAX(tracks->kernel_start_ns, convert(bundle, whole_since));
    if (!ftrace->keeps_earlier && !ftrace->service->keeps_earlier_ftrace)
        tracks->kernel_start_ns = MAX(tracks->kernel_start_ns, ftrace->service->started_ns);
}

void ftrace_read_bundle(struct ftrace *ftrace, const Trace__FtraceBundle *message) {
    static const Trace__CompactSched no_compact = TRACE__COMPACT_SCHED__INIT;
    const struct service *service = ftrace->service;
    struct profile *profile = ftrace->threads->profile;
    struct ftrace_cpu *cpu = find_cpu(ftrace, message->cpu);
    if (!cpu) {
        problems_add(profile, PROBLEM_MALFORMED_EVENT, 1);
        return;
    }
    bool is_old =
        service->kernel_major &&
        (service->kernel_major < 4 || (service->kernel_major == 4 && service->kernel_minor < 14));
    struct bundle bundle = {ftrace,          profile,
                            ftrace->threads, {ftrace->threads, is_old},
                            &cpu->cpu,       .clock_id = TRACE__CLOCK_ID__BOOTTIME};
    if (message->ftrace_clock == CLOCK_RAW)
        bundle.clock_id = TRACE__CLOCK_ID__MONOTONIC_RAW;
    else if (message->ftrace_clock && message->has_ftrace_timestamp && message->has_boot_timestamp)
        bundle.offset_ns = wrapping_subtract(message->boot_timestamp, message->ftrace_timestamp);
    else if (message->ftrace_clock)
        problems_add(profile, PROBLEM_UNKNOWN_CLOCK, 1);
    if (!cpu->has_bundles)
        raise_start(&bundle, message);
    cpu->has_bundles = true;
    if (message->lost_events) {
        problems_add(profile, PROBLEM_FTRACE_GAP, 1);
        scheduler_lose_track(&bundle.scheduler, &cpu->cpu);
    }
    const Trace__CompactSched *compact =
        message->compact_sched ? message->compact_sched : &no_compact;
    ftrace->names.count = 0;
    for (size_t i = 0; i < compact->n_intern_table; i++)
        vector_push(&ftrace->names, profile_intern(profile, compact->intern_table[i]));
    read_events(&bundle, message, compact);
    problems_add(profile, PROBLEM_MALFORMED_EVENT, bundle.malformed_count);
    problems_add(profile, PROBLEM_UNKNOWN_MARK, bundle.unknown_mark_count);
}

static void report_missing(struct profile *profile, char *const *events, size_t count,
                           const char *reason) {
    struct buffer names = {0};
    for (size_t i = 0; i < count; i++)
        buffer_format(&names, "%s%s", i ? ", " : "", events[i]);
    health_add(&profile->health, "ftrace-unavailable", SEVERITY_NOTE, (int64_t)count,
               "Events of the config were not recorded, because %s. Leave them out: %s.", reason,
               buffer_text(&names));
    buffer_free(&names);
}

void ftrace_read_stats(struct ftrace *ftrace, const Trace__FtraceStats *stats) {
    struct profile *profile = ftrace->threads->profile;
    uint64_t overrun = 0;
    for (size_t i = 0; i < stats->n_cpu_stats; i++)
        overrun += stats->cpu_stats[i]->overrun + stats->cpu_stats[i]->commit_overrun +
                   stats->cpu_stats[i]->dropped_events;
    ftrace->keeps_earlier |= stats->preserve_ftrace_buffer;
    if (stats->phase == STATS_AT_START)
        ftrace->overrun_at_start = overrun;
    else if (overrun > ftrace->overrun_at_start)
        problems_raise(profile, PROBLEM_FTRACE_OVERRUN, overrun - ftrace->overrun_at_start,
                       &ftrace->overrun_count);
    /* Every flush repeats these. */
    if (health_count(&profile->health, "ftrace-unavailable"))
        return;
    report_missing(profile, stats->unknown_ftrace_events, stats->n_unknown_ftrace_events,
                   "the kernel does not have them");
    report_missing(profile, stats->failed_ftrace_events, stats->n_failed_ftrace_events,
                   "they could not be enabled");
    if (stats->atrace_errors && *stats->atrace_errors)
        health_add(&profile->health, "ftrace-unavailable", SEVERITY_NOTE, 1,
                   "atrace could not enable all that was asked. Check the categories: %s",
                   stats->atrace_errors);
}

void ftrace_free(struct ftrace *ftrace) {
    vector_each (cpu, &ftrace->cpus)
        free(*cpu);
    vector_free(&ftrace->cpus);
    map_free(&ftrace->cpu_indexes);
    vector_free(&ftrace->names);
}
