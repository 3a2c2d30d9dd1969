#include "capture/android/plan.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/android/config.h"

#define MIB (INT64_C(1) << 20)
#define MINUTE_NS (60 * NS_PER_SECOND)

/* Programs that run the rest of their arguments. */
static const struct wrapper {
    const char *name;
    int operand_count;          /* before the program */
    const char *valued_letters; /* of options that take the next word */
} wrappers[] = {
    {"env", 0, "uC"},     {"taskset", 1, ""}, {"nice", 0, "n"},  {"ionice", 0, "cn"},
    {"timeout", 1, "sk"}, {"chrt", 1, ""},    {"nohup", 0, ""},  {"setsid", 0, ""},
    {"time", 0, ""},      {"exec", 0, ""},    {"toybox", 0, ""}, {"busybox", 0, ""},
    {"run-as", 1, ""},
};

static const struct wrapper *find_wrapper(const char *word) {
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (strcmp(wrappers[i].name, text_base_name(word)) == 0)
            return &wrappers[i];
    return NULL;
}

static char *const *skip_wrappers(char *const *words) {
    while (words[1]) {
        const struct wrapper *wrapper = find_wrapper(*words);
        if (!wrapper && !strchr(*words, '='))
            break;
        words++;
        if (!wrapper)
            continue;
        for (; words[1] && **words == '-'; words++)
            if (strlen(*words) == 2 && strchr(wrapper->valued_letters, (*words)[1]) && words[2])
                words++;
        for (int i = 0; i < wrapper->operand_count && words[1]; i++)
            words++;
    }
    return words;
}

/* The words of a script's last command, as far as that can be told without a shell. */
static void split_last_command(const char *script, vector_text *words) {
    bool starts_command = true;
    for (const char *next = script; *next;) {
        size_t length = strcspn(next, " \t\n;&|<>'\"");
        if (length && starts_command)
            vector_free_texts(words);
        if (length)
            vector_push(words, memory_text_sized(next, length));
        starts_command = !length && (starts_command || *next == ';' || *next == '\n' ||
                                     text_starts_with(next, "&&"));
        next += MAX(length, 1);
    }
    vector_push(words, NULL);
}

char *android_program_name(char *const *words) {
    words = skip_wrappers(words);
    vector_text script = {0};
    if (strcmp(text_base_name(*words), "sh") == 0 && words[1] && !strcmp(words[1], "-c") &&
        words[2])
        split_last_command(words[2], &script);
    char *name =
        memory_text(text_base_name(script.count > 1 ? *skip_wrappers(script.items) : *words));
    vector_free_texts(&script);
    return name;
}

static char *name_process(const struct capture_options *options) {
    const char *name = options->process_name ? options->process_name
                       : options->name       ? options->name
                                             : options->app;
    if (name)
        return memory_text(name);
    return options->command.count ? android_program_name(options->command.items) : NULL;
}

static enum capture_sampler choose_sampler(const struct capture_options *options,
                                           const struct android_traits *traits) {
    if (!options->cpu || options->sampler)
        return options->cpu ? options->sampler : SAMPLER_AUTO;
    bool needs_simpleperf = options->off_cpu || options->simpleperf_arguments ||
                            options->stack_bytes || options->segment_ns ||
                            options->call_graph == CALL_GRAPH_FRAME_POINTERS ||
                            !android_config_has_event(options->event);
    /* Upstream's own launcher trusts linux.perf from Android 13 on. */
    if (needs_simpleperf || traits->lacks_traced_perf || !android_is_at_least(traits, 33))
        return SAMPLER_SIMPLEPERF;
    /* traced_perf judges a process once, by its name at the first sample, which can come before a
     * command's exec, or while a new app is still "<pre-initialized>"; and on a user build it
     * refuses whatever is not an app. */
    bool is_known = traits->platform.api_level;
    bool is_new = options->command.count || options->launch;
    return is_new && is_known && !traits->lacks_simpleperf ? SAMPLER_SIMPLEPERF : SAMPLER_PERFETTO;
}

static void choose_sources(struct android_plan *plan) {
    const struct capture_options *options = plan->options;
    for (int source = 0; source < SOURCE_COUNT; source++) {
        plan->sources[source] =
            capture_options_source(options, source) &&
            capture_field_is_available(capture_source_row(source), &plan->traits.platform, NULL);
    }
    plan->sources[SOURCE_TRACK_EVENTS] |= options->track_categories != NULL;
    plan->traces_start_up = options->launch && plan->sources[SOURCE_ATRACE];
    plan->has_heap = options->heap && !plan->traits.lacks_heapprofd;
    plan->sampler = choose_sampler(options, &plan->traits);
    plan->uses_perfetto = plan->has_heap || plan->sampler == SAMPLER_PERFETTO ||
                          capture_options_need_perfetto(options);
}

static int64_t given_or(int64_t given, int64_t tuned) {
    return given ? given : tuned;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return MAX(least, MIN(value, most));
}

static void tune_periods(struct android_plan *plan) {
    const struct capture_options *options = plan->options;
    plan->limit_ns = given_or(options->duration_ns, (options->detach ? 24 * 60 : 60) * MINUTE_NS);
    plan->segment_ns = plan->is_live ? given_or(options->segment_ns, 2 * NS_PER_SECOND) : 0;

    /* Each dump restates every live stack, so a long capture takes about 600 of them. */
    int64_t dump_ns = options->duration_ns / 600 / NS_PER_SECOND * NS_PER_SECOND;
    plan->dump_interval_ns =
        given_or(options->dump_interval_ns, clamp(dump_ns, NS_PER_SECOND, MINUTE_NS));

    /* Each write wakes the phone, which a battery measurement would count. */
    bool is_calm = options->duration_ns > 10 * MINUTE_NS || options->sources[SOURCE_POWER];
    int64_t write_ms = plan->is_live ? 100 : is_calm ? 2500 : 250;
    plan->write_period_ns = given_or(options->write_period_ns, write_ms * NS_PER_MS);
    /* What a flush brings waits for the next write, which is the cheaper of the two. */
    plan->flush_period_ns = MAX(plan->write_period_ns, 250 * NS_PER_MS);
    /* On Android 10 every flush makes a heap dump. */
    if (plan->has_heap && !android_is_at_least(&plan->traits, 30))
        plan->flush_period_ns = MAX(plan->flush_period_ns, plan->dump_interval_ns);
}

static void tune_sampling(struct android_plan *plan) {
    const struct capture_options *options = plan->options;
    /* One thread of traced_perf unwinds every sample, and drops those that it has no time for. */
    int64_t frequency_hz = plan->sampler != SAMPLER_PERFETTO ? CAPTURE_DEFAULT_FREQUENCY_HZ
                           : options->all                    ? 100
                                                             : 250;
    plan->frequency_hz = given_or(options->frequency_hz, frequency_hz);
    plan->interval_bytes = given_or(options->interval_bytes, CAPTURE_DEFAULT_INTERVAL_BYTES);

    /* Every profiled process gets a buffer of this size. */
    int64_t shmem_bytes = CAPTURE_DEFAULT_SHMEM_BYTES;
    if (options->all || (plan->traits.memory_bytes && plan->traits.memory_bytes < 2048 * MIB))
        shmem_bytes /= 4;
    else if (plan->interval_bytes < 1024 || options->all_heaps || options->launch ||
             options->no_block)
        shmem_bytes *= 2;
    plan->shmem_bytes = given_or(options->shmem_bytes, shmem_bytes);
}

/* A generous guess at what the sources write in a second. */
static int64_t estimate_bytes_per_second(const struct android_plan *plan) {
    int64_t cpu_count = clamp(given_or(plan->traits.cpu_count, 8), 1, 64);
    const bool *sources = plan->sources;
    int64_t per_cpu = sources[SOURCE_SCHED] * (MIB / 4) +
                      sources[SOURCE_CPU_FREQUENCY] * (MIB / 8) + sources[SOURCE_SYSCALLS] * MIB +
                      !!plan->options->ftrace_events * (MIB / 8) +
                      (plan->sampler == SAMPLER_PERFETTO) * plan->frequency_hz * 128;
    return per_cpu * cpu_count + (plan->options->atrace_categories || plan->traces_start_up) * MIB +
           MIB / 4 + plan->has_heap * MIB;
}

static void tune_sizes(struct android_plan *plan) {
    const struct capture_options *options = plan->options;
    int64_t rate = estimate_bytes_per_second(plan);
    /* The ring must hold what comes during a slow write, and a whole heap dump at once. */
    int64_t held_seconds = MAX(4 * plan->write_period_ns / NS_PER_SECOND, 10);
    int64_t wanted = rate * held_seconds + plan->has_heap * 56 * MIB;
    int64_t affordable = MIN(given_or(plan->traits.memory_bytes, 8192 * MIB) / 16, 512 * MIB);
    plan->buffer_bytes =
        given_or(options->buffer_bytes, MAX(MIN(wanted, affordable) / (8 * MIB), 1) * 8 * MIB);
    plan->second_buffer_bytes =
        given_or(options->second_buffer_bytes, (plan->sources[SOURCE_TRACK_EVENTS] ? 16 : 2) * MIB);

    int64_t limit = clamp(4 * rate * (plan->limit_ns / NS_PER_SECOND), 512 * MIB, 4096 * MIB);
    if (plan->traits.free_bytes)
        limit = clamp(plan->traits.free_bytes / 2, MIB, limit);
    plan->size_limit_bytes = given_or(options->size_limit_bytes, limit);
}

void android_plan_make(struct android_plan *plan, const struct capture_options *options,
                       const struct android_traits *traits, bool is_live) {
    *plan = (struct android_plan){options, *traits, is_live, name_process(options)};
    android_plan_settle(plan);
}

void android_plan_settle(struct android_plan *plan) {
    choose_sources(plan);
    tune_periods(plan);
    tune_sampling(plan);
    tune_sizes(plan);
}

int64_t android_longest_trace_ns(const struct android_traits *traits) {
    return (android_is_at_least(traits, 29) ? 7 * 24 : 24) * 60 * MINUTE_NS;
}

bool android_plan_check(const struct android_plan *plan, struct error *error) {
    const struct capture_options *options = plan->options;
    /* A spec's include_android_log should not cost the rest of its capture. */
    struct capture_platform platform = plan->traits.platform;
    platform.is_user_build &= !plan->has_heap && !options->cpu && !plan->sources[SOURCE_SCHED] &&
                              !plan->sources[SOURCE_POWER] && !plan->sources[SOURCE_GPU];
    if (!capture_options_check_platform(options, &platform, error))
        return false;
    if (plan->uses_perfetto && plan->limit_ns > android_longest_trace_ns(&plan->traits))
        return error_set(error,
                         "Perfetto on Android 9 records for 24 hours at most: lower --duration");
    if (plan->sampler != SAMPLER_PERFETTO)
        return true;
    if (!android_is_at_least(&plan->traits, 31) || plan->traits.lacks_traced_perf)
        return error_set(error, "--sampler perfetto needs traced_perf, from Android 12 on, which "
                                "this device lacks: use --sampler simpleperf");
    return android_config_has_event(options->event) ||
           error_set(error, "--sampler perfetto takes the events cpu-clock, cpu-cycles, "
                            "instructions and page-faults: use --sampler simpleperf for others");
}

void android_plan_free(struct android_plan *plan) {
    free(plan->process);
    plan->process = NULL;
}
