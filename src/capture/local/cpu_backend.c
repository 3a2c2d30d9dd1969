/* CPU samples on this machine, from perf_event_open. */
#include <poll.h>

#include "base/clock.h"
#include "capture/local/dropouts.h"
#include "capture/local/events.h"
#include "capture/local/live_profile.h"
#include "capture/options.h"
#include "readers/perf/session.h"

enum {
    /* Soon enough to open the files of a program that lives only briefly. */
    APPLY_EVERY_MS = 50,
    /* Larger batches compress better, and smaller ones reach the screen sooner. */
    FLUSH_EVERY_MS = 300,
    WATCHED_FLUSH_EVERY_MS = 100,
    /* Some 10 MB. Past this, stacks are forgotten, and written again when they come back. */
    MOST_CALLSITES = 180 * 1000,
};

struct sampler {
    struct recorder *recorder;
    struct events events;
    struct live_profile *live; /* NULL when the kernel refused, and another backend samples */
    struct perf_session *session;
    struct rings_batch batch;
    struct dropouts dropouts;
};

static bool is_wanted(const struct recorder *recorder) {
    const struct capture_options *options = recorder_options(recorder);
    return recorder_is_local(recorder) && options->cpu && options->sampler != SAMPLER_TIMER;
}

static void close_sampler(void *self) {
    struct sampler *sampler = self;
    events_free(&sampler->events);
    perf_session_free(sampler->session);
    live_profile_free(sampler->live);
    buffer_free(&sampler->batch.records);
    dropouts_free(&sampler->dropouts);
    free(sampler);
}

static void *open_sampler(struct recorder *recorder, struct error *error) {
    const struct capture_options *options = recorder_options(recorder);
    if (options->sampler != SAMPLER_AUTO) {
        error_set(error, "--sampler perfetto and simpleperf are for Android: here, leave it out");
        return NULL;
    }
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);
    sampler->recorder = recorder;
    if (events_prepare(&sampler->events, options, error)) {
        sampler->live =
            live_profile_create(recorder, clock_read_ns(CLOCK_BOOTTIME) - clock_now_ns());
    } else if (sampler->events.choice.is_denied) {
        recorder_refuse_cpu(recorder, error->message);
    } else {
        close_sampler(sampler);
        return NULL;
    }
    return sampler;
}

static bool attach_events(struct sampler *sampler, vector_pid *running, struct error *error) {
    const struct capture_options *options = recorder_options(sampler->recorder);
    size_t count;
    const pid_t *pids = recorder_target_pids(sampler->recorder, &count);
    if (options->command.count)
        return events_attach_launched(&sampler->events, pids[0], error);
    if (options->all) {
        bool is_attached = events_attach_all(&sampler->events, error);
        proc_list_processes(running);
        return is_attached;
    }
    for (size_t i = 0; i < count; i++)
        vector_push(running, pids[i]);
    return events_attach_running(&sampler->events, running, error);
}

static bool attach(void *self, struct error *error) {
    struct sampler *sampler = self;
    struct live_profile *live = sampler->live;
    if (!live)
        return true;
    sampler->session = perf_session_create(live->profile, live->binaries, IMAGES_LIVE);
    images_watch_files(perf_session_images(sampler->session), live_profile_offer_file, live);
    perf_session_add_event(sampler->session, &sampler->events.choice.attr);
    vector_pid running = {0};
    bool is_attached =
        rings_start(sampler->events.rings, error) && attach_events(sampler, &running, error);
    /* Read after the attach, so that no mapping falls between the two. */
    for (size_t i = 0; is_attached && i < running.count; i++)
        perf_session_add_running(sampler->session, running.items[i]);
    vector_free(&running);
    return is_attached;
}

static void queue_records(struct sampler *sampler) {
    struct rings_batch *batch = &sampler->batch;
    rings_take(sampler->events.rings, batch);
    events_drop_duplicates(&sampler->events, &batch->records);
    perf_session_queue(sampler->session, batch->records.bytes, batch->records.size);
    health_add(&sampler->live->profile->health, "perf-samples-skipped", SEVERITY_LOSS,
               batch->dropped_samples,
               "Samples came faster than they could be unwound and written. Lower --frequency.");
    int64_t known_count = sampler->dropouts.count;
    /* The events of --all belong to the CPUs, and sample such programs too. */
    if (!recorder_options(sampler->recorder)->all)
        dropouts_read(&sampler->dropouts, &batch->records, batch->taken_ns);
    health_add(&sampler->live->profile->health, "process-refused", SEVERITY_LOSS,
               sampler->dropouts.count - known_count,
               "Programs that gain privileges, as sudo does, were left out with all that they "
               "started, because the kernel stops sampling them. Run stacktop as root.");
}

static void report_limits(struct sampler *sampler) {
    findings *health = &sampler->live->profile->health;
    health_add(health, "kernel-not-sampled", SEVERITY_NOTE,
               sampler->events.choice.attr.exclude_kernel,
               "Time in the kernel is left out, because this user may sample only programs. Run "
               "as root, or allow it with: sysctl kernel.perf_event_paranoid=1");
    health_add(health, "process-refused", SEVERITY_LOSS, sampler->events.refused_count,
               "Processes were left out because they are another user's, or forbid being traced. "
               "Run as root to include them.");
}

static void report_missed_cpus(struct sampler *sampler) {
    health_add(&sampler->live->profile->health, "cpus-not-sampled", SEVERITY_LOSS,
               events_count_missed_cpus(&sampler->events),
               "CPUs came online during the capture, and what ran on them is missing. Record "
               "again.");
}

static bool sample_until_stopped(struct sampler *sampler) {
    struct pollfd waits[] = {
        {recorder_stop_fd(sampler->recorder), POLLIN},
        {rings_ready_fd(sampler->events.rings), POLLIN},
    };
    int period_ms =
        recorder_is_watched(sampler->recorder) ? WATCHED_FLUSH_EVERY_MS : FLUSH_EVERY_MS;
    int64_t next_flush_ns = 0;
    while (poll(waits, COUNT_OF(waits), APPLY_EVERY_MS) < 0 || !waits[0].revents) {
        queue_records(sampler);
        /* What a sample depends on, such as a mapping, was published before the sample's time. */
        perf_session_release(sampler->session, sampler->batch.taken_ns);
        if (clock_now_ns() < next_flush_ns)
            continue;
        next_flush_ns = clock_now_ns() + (period_ms - APPLY_EVERY_MS / 2) * NS_PER_MS;
        report_missed_cpus(sampler);
        if (!live_profile_flush(sampler->live))
            return false;
        if (sampler->live->profile->stacks.callsites.count > MOST_CALLSITES) {
            images_forget_callsites(perf_session_images(sampler->session));
            perfetto_writer_forget_callsites(sampler->live->writer);
        }
    }
    return true;
}

static bool run(void *self, struct error *error) {
    struct sampler *sampler = self;
    if (!sampler->live) {
        while (!recorder_wait_for_stop(sampler->recorder, -1))
            continue;
        return true;
    }
    report_limits(sampler);
    bool is_writable = sample_until_stopped(sampler);
    events_disable(&sampler->events);
    rings_stop(sampler->events.rings);
    if (!is_writable)
        return true;
    report_missed_cpus(sampler);
    queue_records(sampler);
    sampler->batch.records.size = 0;
    events_append_losses(&sampler->events, &sampler->batch.records);
    perf_session_queue(sampler->session, sampler->batch.records.bytes, sampler->batch.records.size);
    perf_session_release(sampler->session, INT64_MAX);
    bool has_samples = perf_session_samples(sampler->session, 0);
    perf_session_finish(sampler->session);
    health_add(&sampler->live->profile->health, "empty-capture", SEVERITY_NOTE, !has_samples,
               "There are no CPU samples: the target was idle, ended at once, or is a setuid "
               "program. Record while it is busy, or raise --frequency.");
    live_profile_finish(sampler->live);
    return true;
}

const struct backend local_cpu_backend = {
    .name = "perf events",
    .is_wanted = is_wanted,
    .open = open_sampler,
    .attach = attach,
    .run = run,
    .close = close_sampler,
};
