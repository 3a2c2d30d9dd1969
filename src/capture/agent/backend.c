/* Captures through the agent: the heap of local programs, and their CPU time where perf events are
 * denied. */
#include "capture/backend.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "capture/agent/collector.h"
#include "capture/agent/preload.h"
#include "capture/local/live_profile.h"
#include "capture/options.h"
#include "readers/perf/images.h"

enum {
    /* Agents never wake the recorder, which would cost them a system call and a descriptor. */
    BUSY_PAUSE_MS = 2,
    IDLE_PAUSE_MS = 10,
    WORDS_WORTH_NO_PAUSE = AGENT_RING_WORDS / 8,
    /* With about this many unheard, the kernel turns further agents away. */
    CROWD_OF_AGENTS = 1000,
    MOST_STATUS_BYTES = 1 << 20,
};

#define WRITE_PERIOD_NS (100 * NS_PER_MS)
#define LEAST_DUMP_PERIOD_NS (250 * NS_PER_MS)
#define MOST_DUMP_PERIOD_NS (5 * NS_PER_SECOND)

struct agent_capture {
    struct recorder *recorder;
    struct agent_settings settings;
    struct link_listener listener;
    struct collector *collector;
    struct live_profile *live;
    struct images *images;
};

static bool needs_timers(const struct recorder *recorder) {
    const struct capture_options *options = recorder_options(recorder);
    return options->cpu && (options->sampler == SAMPLER_TIMER || recorder_cpu_refusal(recorder));
}

static bool is_wanted(const struct recorder *recorder) {
    const struct capture_options *options = recorder_options(recorder);
    if (!recorder_is_local(recorder))
        return false;
    if (!recorder_cpu_refusal(recorder))
        return options->heap || needs_timers(recorder);
    /* Where timers cannot stand in, the refusal is what the user needs to hear. */
    return options->command.count && (!options->event || strstr(options->event, "-clock"));
}

static bool check_options(const struct recorder *recorder, struct error *error) {
    const struct capture_options *options = recorder_options(recorder);
    if (needs_timers(recorder) && !options->command.count)
        return error_set(error, "timers can sample only a program that stacktop launches. Put its "
                                "command after \"--\", or leave out --sampler timer.");
    if (needs_timers(recorder) && options->event && !strstr(options->event, "-clock"))
        return error_set(error, "timers measure CPU time, not %s. Leave out --sampler timer.",
                         options->event);
    if (options->all)
        return error_set(error, "the heap is profiled one program at a time on this host. Use "
                                "--pid, --name or \"-- COMMAND\" rather than --all.");
    return true;
}

static bool choose_settings(struct agent_capture *self, struct error *error) {
    const struct capture_options *options = recorder_options(self->recorder);
    struct agent_settings *settings = &self->settings;
    settings->version = AGENT_VERSION;
    if (options->heap)
        settings->interval_bytes = options->interval_bytes ?: CAPTURE_DEFAULT_INTERVAL_BYTES;
    if (needs_timers(self->recorder))
        settings->period_ns =
            NS_PER_SECOND / (options->frequency_hz ?: CAPTURE_DEFAULT_FREQUENCY_HZ);
    int64_t seed = clock_now_ns();
    const char *given = getenv("STACKTOP_SEED");
    if (given && *given && !units_parse_integer(given, 0, INT64_MAX, &seed, error))
        return error_prefix(error, "STACKTOP_SEED");
    settings->seed = (uint64_t)seed;
    return true;
}

static void close_capture(void *context) {
    struct agent_capture *self = context;
    link_stop_listening(&self->listener);
    collector_free(self->collector);
    images_free(self->images);
    live_profile_free(self->live);
    free(self);
}

static void *open_capture(struct recorder *recorder, struct error *error) {
    if (!check_options(recorder, error))
        return NULL;
    struct agent_capture *self = memory_zeroed(1, sizeof *self);
    self->recorder = recorder;
    self->listener.fd = self->listener.file_fd = -1;
    self->live = live_profile_create(recorder, 0);
    self->images = images_create(self->live->profile, self->live->binaries, IMAGES_LIVE);
    images_watch_files(self->images, live_profile_offer_file, self->live);
    if (!choose_settings(self, error) || !link_listen(&self->listener, &self->settings, error) ||
        !preload_into_launch(recorder, &self->settings, error)) {
        close_capture(self);
        return NULL;
    }
    self->collector = collector_create(&self->settings, self->live->profile, self->images);
    if (needs_timers(recorder))
        recorder_take_over_cpu(recorder);
    return self;
}

static bool attach_capture(void *context, struct error *error) {
    struct agent_capture *self = context;
    return preload_into_running(self->recorder, &self->settings, &self->live->profile->health,
                                error);
}

static void accept_agents(struct agent_capture *self) {
    size_t count = 0;
    for (struct link link; link_accept(&self->listener, &link); count++)
        collector_add(self->collector, &link);
    const struct link *known;
    for (size_t i = 0; (known = collector_link(self->collector, i)); i++)
        link_answer_request(&self->listener, known);
    health_add(&self->live->profile->health, "agent-not-loaded", SEVERITY_LOSS,
               count >= CROWD_OF_AGENTS,
               "Processes that started while stacktop was stalled may be missing. Record again, "
               "and keep stacktop running and its output flowing.");
}

static void write_packets(struct agent_capture *self) {
    live_profile_flush(self->live);
    for (process_id ended; (ended = collector_take_ended(self->collector));)
        perfetto_writer_end_process(self->live->writer, ended);
}

static int64_t find_kilobytes(const char *status, const char *label) {
    const char *found = strstr(status, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

/* Fails for a process that has ended. */
static bool read_memory(struct memory_reading *reading) {
    char *path = memory_format("/proc/%d/status", (pid_t)reading->pid);
    struct buffer status = {0};
    file_read_all(path, MOST_STATUS_BYTES, &status, NULL);
    reading->rss_bytes = find_kilobytes(buffer_text(&status), "\nVmRSS:") * 1024;
    reading->swap_bytes = find_kilobytes(buffer_text(&status), "\nVmSwap:") * 1024;
    buffer_free(&status);
    free(path);
    return reading->rss_bytes > 0;
}

static void dump_heaps(struct agent_capture *self) {
    if (!self->settings.interval_bytes)
        return;
    struct memory_reading reading = {.time_ns = clock_read_ns(CLOCK_BOOTTIME)};
    collector_dump(self->collector, reading.time_ns);
    const struct link *link;
    for (size_t i = 0; (link = collector_link(self->collector, i)); i++) {
        reading.pid = link->pid;
        if (read_memory(&reading))
            perfetto_writer_write_memory(self->live->writer, reading, &self->live->packets);
    }
}

/* Each dump restates every live stack, so they thin out as a capture grows long. */
static int64_t dump_period_ns(const struct agent_capture *self, int64_t elapsed_ns) {
    return recorder_options(self->recorder)->dump_interval_ns
               ?: MIN(MAX(elapsed_ns / 200, LEAST_DUMP_PERIOD_NS), MOST_DUMP_PERIOD_NS);
}

static void follow_agents(struct agent_capture *self) {
    int64_t start_ns = clock_now_ns(), write_ns = start_ns;
    int64_t dump_ns = start_ns + dump_period_ns(self, 0);
    for (int pause_ms = 0; !recorder_wait_for_stop(self->recorder, pause_ms);) {
        accept_agents(self);
        size_t words = collector_read(self->collector);
        pause_ms = words >= WORDS_WORTH_NO_PAUSE ? 0 : words ? BUSY_PAUSE_MS : IDLE_PAUSE_MS;
        int64_t now_ns = clock_now_ns();
        if (now_ns < MIN(write_ns, dump_ns))
            continue;
        collector_sweep(self->collector);
        if (now_ns >= dump_ns) {
            dump_heaps(self);
            dump_ns = now_ns + dump_period_ns(self, now_ns - start_ns);
        }
        write_packets(self);
        write_ns = now_ns + WRITE_PERIOD_NS;
    }
}

static bool run_capture(void *context, struct error *error) {
    struct agent_capture *self = context;
    recorder_add_finding(
        self->recorder, "timer-sampling", SEVERITY_NOTE, self->settings.period_ns != 0,
        "CPU time is sampled with per-thread timers%s. Kernel frames are not shown, and a "
        "thread's last few milliseconds are not seen.",
        recorder_options(self->recorder)->sampler == SAMPLER_TIMER
            ? ""
            : ", because perf events are denied here");
    recorder_add_finding(self->recorder, "heap-attached", SEVERITY_NOTE,
                         !recorder_options(self->recorder)->command.count,
                         "Memory that was allocated before the attach is unseen, and so are other "
                         "programs that the process runs. To see all of it, launch the program "
                         "with: stacktop --heap -- COMMAND");
    follow_agents(self);
    accept_agents(self);
    link_stop_listening(&self->listener);
    collector_finish(self->collector);
    live_profile_finish(self->live);
    return true;
}

const struct backend agent_backend = {
    .name = "agent",
    .is_wanted = is_wanted,
    .open = open_capture,
    .attach = attach_capture,
    .run = run_capture,
    .close = close_capture,
};
