#include "capture/android/config_sources.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/android/config.h"

enum {
    MAIN_BUFFER,
    SECOND_BUFFER
};

struct builder {
    Config__Trace *trace;
    const struct android_plan *plan;
    const struct capture_options *options;
    struct arena *arena;
};

static void *create(struct builder *builder, const ProtobufCMessageDescriptor *descriptor) {
    void *message = arena_allocate(builder->arena, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

static void *grow(struct builder *builder, const void *items, size_t count, size_t item_size) {
    void *grown = arena_allocate(builder->arena, (count + 1) * item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}

#define CREATE(builder, name) create(builder, &config__##name##__descriptor)
#define APPEND(builder, message, field, value)                                                     \
    ((message)->field = grow(builder, (message)->field, (message)->n_##field,                      \
                             sizeof(__typeof__(*(message)->field))),                               \
     (message)->field[(message)->n_##field++] = (value))
#define APPEND_LIST(builder, message, field, list)                                                 \
    append_list(builder, &(message)->field, &(message)->n_##field, list)

/* Adds the items that are not there yet. */
static void append_list(struct builder *builder, char ***texts, size_t *count, const char *list) {
    vector_text items = {0};
    capture_list_split(list, &items);
    vector_each (item, &items) {
        bool is_new = true;
        for (size_t i = 0; i < *count; i++)
            is_new = is_new && strcmp((*texts)[i], *item) != 0;
        if (!is_new)
            continue;
        *texts = grow(builder, *texts, *count, sizeof(char *));
        (*texts)[(*count)++] = arena_text(builder->arena, *item, strlen(*item));
    }
    vector_free_texts(&items);
}

static uint32_t poll_ms(int64_t given_ns) {
    return given_ns ? (uint32_t)(given_ns / NS_PER_MS) : 1000;
}

static void add_buffer(struct builder *builder, int64_t bytes) {
    Config__Buffer *buffer = CREATE(builder, buffer);
    /* Whole pages, as old services demand. */
    CONFIG_SET(buffer, size_kb, (uint32_t)((bytes + 4095) / 4096 * 4));
    CONFIG_SET(buffer, fill_policy, CONFIG__BUFFER__POLICY__RING_BUFFER);
    APPEND(builder, builder->trace, buffers, buffer);
}

static Config__Source *add_source(struct builder *builder, const char *name, uint32_t buffer) {
    Config__SourceSlot *slot = CREATE(builder, source_slot);
    slot->config = CREATE(builder, source);
    slot->config->name = (char *)name;
    CONFIG_SET(slot->config, target_buffer, buffer);
    APPEND(builder, builder->trace, data_sources, slot);
    return slot->config;
}

static void add_heap(struct builder *builder) {
    const struct android_plan *plan = builder->plan;
    const struct capture_options *options = builder->options;
    Config__Heap *heap = CREATE(builder, heap);
    add_source(builder, "android.heapprofd", MAIN_BUFFER)->heapprofd_config = heap;
    CONFIG_SET(heap, sampling_interval_bytes, (uint64_t)plan->interval_bytes);
    if (options->pid)
        APPEND(builder, heap, pid, (uint64_t)options->pid);
    else if (options->all)
        CONFIG_SET(heap, all, true);
    else /* With no target, this is AIBench's placeholder. */
        APPEND(builder, heap, process_cmdline, plan->process ? plan->process : "program");
    CONFIG_SET(heap, shmem_size_bytes, (uint64_t)plan->shmem_bytes);
    CONFIG_SET(heap, block_client, !options->no_block);

    Config__Dumps *dumps = heap->continuous_dump_config = CREATE(builder, dumps);
    int64_t phase_ns = options->dump_phase_ns ? options->dump_phase_ns : plan->dump_interval_ns;
    CONFIG_SET(dumps, dump_phase_ms, (uint32_t)(phase_ns / NS_PER_MS));
    CONFIG_SET(dumps, dump_interval_ms, (uint32_t)(plan->dump_interval_ns / NS_PER_MS));

    if (options->dump_at_peak)
        CONFIG_SET(heap, dump_at_max, true);
    if (options->all_heaps)
        CONFIG_SET(heap, all_heaps, true);
    else if (options->java_heap)
        APPEND_LIST(builder, heap, heaps, "libc.malloc com.android.art");
    if (options->adaptive_bytes)
        CONFIG_SET(heap, adaptive_sampling_shmem_threshold, (uint64_t)options->adaptive_bytes);
}

/* 0 for an event that is not one of those which every linux.perf knows. */
static Config__Timebase__Counter find_counter(const char *event) {
    if (!event || strcmp(event, "cpu-clock") == 0)
        return CONFIG__TIMEBASE__COUNTER__SW_CPU_CLOCK;
    if (strcmp(event, "page-faults") == 0)
        return CONFIG__TIMEBASE__COUNTER__SW_PAGE_FAULTS;
    if (strcmp(event, "cpu-cycles") == 0 || strcmp(event, "cycles") == 0)
        return CONFIG__TIMEBASE__COUNTER__HW_CPU_CYCLES;
    return strcmp(event, "instructions") == 0 ? CONFIG__TIMEBASE__COUNTER__HW_INSTRUCTIONS : 0;
}

bool android_config_has_event(const char *event) {
    return find_counter(event) != 0;
}

static void add_perf(struct builder *builder) {
    const struct android_plan *plan = builder->plan;
    Config__Perf *perf = CREATE(builder, perf);
    add_source(builder, "linux.perf", MAIN_BUFFER)->perf_event_config = perf;
    /* A sample takes up to 16 pages with its stack, and a ring is read before it holds 32. */
    CONFIG_SET(perf, ring_buffer_pages, 1024);
    CONFIG_SET(perf, ring_buffer_read_period_ms,
               (uint32_t)MAX(MIN(32000 / plan->frequency_hz, 100), 5));

    perf->timebase = CREATE(builder, timebase);
    CONFIG_SET(perf->timebase, frequency, (uint64_t)plan->frequency_hz);
    CONFIG_SET(perf->timebase, counter, find_counter(builder->options->event));
    CONFIG_SET(perf->timebase, timestamp_clock, CONFIG__TIMEBASE__CLOCK__PERF_CLOCK_MONOTONIC);

    Config__Stacks *stacks = perf->callstack_sampling = CREATE(builder, stacks);
    if (builder->options->call_graph == CALL_GRAPH_FRAME_POINTERS)
        CONFIG_SET(stacks, user_frames, CONFIG__STACKS__UNWINDER__UNWIND_FRAME_POINTER);
    if (builder->options->pid || plan->process)
        stacks->scope = CREATE(builder, scope);
    if (builder->options->pid)
        APPEND(builder, stacks->scope, target_pid, (int32_t)builder->options->pid);
    else if (plan->process)
        APPEND(builder, stacks->scope, target_cmdline, plan->process);
}

static void add_power(struct builder *builder) {
    Config__Power *power = CREATE(builder, power);
    add_source(builder, "android.power", MAIN_BUFFER)->android_power_config = power;
    CONFIG_SET(power, battery_poll_ms, poll_ms(builder->options->battery_poll_ns));
    APPEND(builder, power, battery_counters,
           CONFIG__POWER__COUNTER__BATTERY_COUNTER_CAPACITY_PERCENT);
    APPEND(builder, power, battery_counters, CONFIG__POWER__COUNTER__BATTERY_COUNTER_CHARGE);
    APPEND(builder, power, battery_counters, CONFIG__POWER__COUNTER__BATTERY_COUNTER_CURRENT);
    CONFIG_SET(power, collect_power_rails, true);
}

/* Stacks and scheduling name their processes by number alone, so they bring this source along. */
static void add_process_stats(struct builder *builder) {
    const struct android_plan *plan = builder->plan;
    bool samples_cpu = plan->sampler == SAMPLER_PERFETTO;
    bool is_polled = plan->sources[SOURCE_PROCESS_STATS];
    bool needs_names = plan->has_heap || samples_cpu || plan->sources[SOURCE_SCHED];
    if (!is_polled &&
        (!needs_names || capture_options_leave_out(plan->options, SOURCE_PROCESS_STATS)))
        return;
    Config__ProcessStats *stats = CREATE(builder, process_stats);
    add_source(builder, "linux.process_stats", MAIN_BUFFER)->process_stats_config = stats;
    CONFIG_SET(stats, scan_all_processes_on_start, true);
    if (samples_cpu)
        CONFIG_SET(stats, record_thread_names, true);
    /* Polling also names a process that starts later, and gives the heap's graph its RSS. */
    if (is_polled || plan->has_heap || samples_cpu)
        CONFIG_SET(stats, proc_stats_poll_ms, poll_ms(builder->options->stats_poll_ns));
}

static void add_ftrace(struct builder *builder) {
    static const char *const events_of[SOURCE_COUNT] = {
        [SOURCE_SCHED] = ("sched/sched_switch sched/sched_wakeup_new sched/sched_waking "
                          "sched/sched_process_exit sched/sched_process_free "
                          "task/task_newtask task/task_rename"),
        [SOURCE_CPU_FREQUENCY] = "power/cpu_frequency power/cpu_idle power/suspend_resume",
        [SOURCE_ATRACE] = "ftrace/print",
        [SOURCE_GPU] = "power/gpu_frequency gpu_mem/gpu_mem_total",
        [SOURCE_SYSCALLS] = "raw_syscalls/sys_enter raw_syscalls/sys_exit",
    };
    const struct android_plan *plan = builder->plan;
    Config__Ftrace *ftrace = CREATE(builder, ftrace);
    for (int source = 0; source < SOURCE_COUNT; source++)
        if (plan->sources[source])
            APPEND_LIST(builder, ftrace, ftrace_events, events_of[source]);
    APPEND_LIST(builder, ftrace, ftrace_events, builder->options->ftrace_events);
    if (plan->traces_start_up)
        APPEND_LIST(builder, ftrace, atrace_categories, "am wm view gfx res dalvik");
    APPEND_LIST(builder, ftrace, atrace_categories, builder->options->atrace_categories);
    if (!ftrace->n_ftrace_events && !ftrace->n_atrace_categories)
        return;
    add_source(builder, "linux.ftrace", MAIN_BUFFER)->ftrace_config = ftrace;
    if (plan->sources[SOURCE_ATRACE])
        APPEND(builder, ftrace, atrace_apps, plan->process ? plan->process : "*");
    /* Android 9 knows events by their bare names only. */
    for (size_t i = 0; !android_is_at_least(&plan->traits, 29) && i < ftrace->n_ftrace_events; i++)
        ftrace->ftrace_events[i] = (char *)text_base_name(ftrace->ftrace_events[i]);
    CONFIG_SET(ftrace, buffer_size_kb, plan->sources[SOURCE_SYSCALLS] ? 8192 : 2048);
    CONFIG_SET(ftrace, drain_period_ms, (uint32_t)MIN(plan->write_period_ns / NS_PER_MS, 250));
    if (plan->sources[SOURCE_SCHED] && android_is_at_least(&plan->traits, 30)) {
        ftrace->compact_sched = CREATE(builder, compact);
        CONFIG_SET(ftrace->compact_sched, enabled, true);
    }
}

static void add_system_stats(struct builder *builder) {
    const struct android_plan *plan = builder->plan;
    uint32_t period_ms = poll_ms(builder->options->stats_poll_ns);
    Config__SystemStats *stats = CREATE(builder, system_stats);
    if (plan->sources[SOURCE_CPU_USAGE]) {
        CONFIG_SET(stats, stat_period_ms, period_ms);
        APPEND(builder, stats, stat_counters, CONFIG__SYSTEM_STATS__COUNTER__STAT_CPU_TIMES);
        APPEND(builder, stats, stat_counters, CONFIG__SYSTEM_STATS__COUNTER__STAT_FORK_COUNT);
    }
    /* ftrace reports only changes, so a steady CPU would have no frequency at all. */
    if (plan->sources[SOURCE_CPU_FREQUENCY] && plan->traits.platform.api_level >= 34)
        CONFIG_SET(stats, cpufreq_period_ms, period_ms);
    if (stats->has_stat_period_ms || stats->has_cpufreq_period_ms)
        add_source(builder, "linux.sys_stats", MAIN_BUFFER)->sys_stats_config = stats;
}

static void add_log(struct builder *builder) {
    Config__Log *log = CREATE(builder, log);
    add_source(builder, "android.log", MAIN_BUFFER)->android_log_config = log;
    for (unsigned i = 0; i < config__log__id__descriptor.n_values; i++)
        APPEND(builder, log, log_ids, config__log__id__descriptor.values[i].value);
    CONFIG_SET(log, min_prio, CONFIG__LOG__PRIORITY__PRIO_INFO);
}

static void add_track_events(struct builder *builder) {
    Config__Source *source = add_source(builder, "track_event", SECOND_BUFFER);
    const char *categories = builder->options->track_categories;
    if (!categories && !android_is_at_least(&builder->plan->traits, 30))
        return;
    /* Perfetto's C and C++ libraries disagree on a category that is not named. */
    Config__TrackEvents *events = source->track_event_config = CREATE(builder, track_events);
    APPEND_LIST(builder, events, disabled_categories, categories ? "*" : NULL);
    APPEND_LIST(builder, events, enabled_categories, categories ? categories : "*");
}

void config_sources_add(Config__Trace *trace, const struct android_plan *plan,
                        struct arena *arena) {
    struct builder *builder = &(struct builder){trace, plan, plan->options, arena};
    add_buffer(builder, plan->buffer_bytes);
    add_buffer(builder, plan->second_buffer_bytes);
    if (plan->has_heap)
        add_heap(builder);
    if (plan->sampler == SAMPLER_PERFETTO)
        add_perf(builder);
    if (plan->sources[SOURCE_POWER])
        add_power(builder);
    add_process_stats(builder);
    add_ftrace(builder);
    add_system_stats(builder);
    if (plan->sources[SOURCE_GPU])
        add_source(builder, "android.gpu.memory", MAIN_BUFFER);
    if (plan->sources[SOURCE_FRAMES])
        add_source(builder, "android.surfaceflinger.frametimeline", MAIN_BUFFER);
    if (plan->sources[SOURCE_LOG])
        add_log(builder);
    if (plan->sources[SOURCE_TRACK_EVENTS])
        add_track_events(builder);
}
