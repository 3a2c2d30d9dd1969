/* The backend for phones: starts the parts of a capture, drives them, and clears up. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/android/session.h"

enum {
    QUICK_POLL_MS = 50,
    LIVE_POLL_MS = 150,
    CALM_POLL_MS = 400,
    /* Longer than the config lets heapprofd take over its last dump. */
    STOP_SECONDS = 120,
    RECONNECT_SECONDS = 600,
    STARTING_RECONNECT_SECONDS = 10,
};

static bool is_wanted(const struct recorder *recorder) {
    return capture_options_are_for_phone(recorder_options(recorder));
}

static void say(void *recorder, const char *message) {
    recorder_say(recorder, "%s", message);
}

static struct session *connect_to(struct recorder *recorder, const char *id, struct error *error) {
    struct device_options options = {
        .notify = say, .context = recorder, .is_attended = recorder_is_watched(recorder)};
    struct device *device = device_open(id, &options, error);
    if (!device)
        return NULL;
    struct session *session = memory_zeroed(1, sizeof *session);
    session->recorder = recorder;
    session->phone = (struct phone){.recorder = recorder,
                                    .device = device,
                                    .patience_ns = STARTING_RECONNECT_SECONDS * NS_PER_SECOND};
    return session;
}

static void close_session(void *self) {
    struct session *session = self;
    android_config_free(&session->perfetto.config);
    phone_file_free(&session->perfetto.trace);
    trace_watch_free(&session->perfetto.watch);
    phone_file_free(&session->program.output);
    free(session->target.found.package);
    android_plan_free(&session->plan);
    phone_free(&session->phone);
    free(session);
}

/* What was asked for by name and will be missing. --system takes what the device has. */
static void tell_what_is_left_out(struct session *session) {
    const struct android_plan *plan = &session->plan;
    if (session->options->heap && !plan->has_heap)
        recorder_say(session->recorder,
                     "the heap is left out: this device's traced offers no android.heapprofd");
    if (session->options->app && session->target.found.has_other_parts &&
        (plan->has_heap || plan->sampler == SAMPLER_PERFETTO))
        recorder_say(session->recorder,
                     "the app's other processes are left out. 'stacktop ps' lists them, and "
                     "--name %s:PART captures one",
                     session->options->app);
    for (int source = 0; source < SOURCE_COUNT; source++) {
        const struct option_row *row = capture_source_row(source);
        struct error why;
        if (capture_options_source(session->options, source) &&
            !capture_field_is_available(row, &plan->traits.platform, &why))
            recorder_say(session->recorder, "--%s is left out: it %s", row->name, why.message);
    }
}

static void *open_session(struct recorder *recorder, struct error *error) {
    const struct capture_options *options = recorder_options(recorder);
    char *id = options->device ? memory_text(options->device) : device_default_phone(NULL, error);
    struct session *session = id ? connect_to(recorder, id, error) : NULL;
    if (session)
        recorder_set_device(recorder, id);
    free(id);
    if (!session)
        return NULL;
    session->options = options;
    struct device *device = session->phone.device;
    if (!android_probe(device, &session->probe, error) ||
        !android_check(device, &session->probe, options,
                       options->live || recorder_is_watched(recorder), &session->plan,
                       &session->target.found, error) ||
        (session->plan.uses_perfetto &&
         !android_config_make(&session->perfetto.config, &session->plan, error))) {
        close_session(session);
        return NULL;
    }
    tell_what_is_left_out(session);
    return session;
}

/* One round trip to the phone. A part that fails is not heard again, and the first fault stands. */
static bool poll_parts(struct session *session, struct error *error) {
    struct buffer questions = {0};
    perfetto_ask(session, &questions);
    simpleperf_ask(session, &questions);
    target_ask(session, &questions);
    program_ask(session, &questions);
    struct phone_file nothing = {0};
    char *answers =
        phone_poll(&session->phone, buffer_text(&questions),
                   session->perfetto.state ? &session->perfetto.trace : &nothing, error);
    buffer_free(&questions);
    phone_file_free(&nothing);
    if (!answers) {
        session->perfetto.state = session->simpleperf.state = PART_IDLE;
        return false;
    }
    bool ok = perfetto_hear(session, answers, error);
    if (!ok)
        session->perfetto.state = PART_IDLE;
    target_hear(session, answers);
    if (!simpleperf_hear(session, answers, ok ? error : NULL)) {
        session->simpleperf.state = PART_IDLE;
        ok = false;
    }
    ok = program_hear(session, answers, ok ? error : NULL) && ok;
    free(answers);
    return ok;
}

static bool has_backlog(const struct session *session) {
    return (session->perfetto.state && session->perfetto.trace.has_more) ||
           (session->simpleperf.state && session->simpleperf.has_more);
}

static bool is_cut_off(const struct session *session) {
    return session->phone.has_rebooted || session->phone.is_wiped;
}

static bool start_parts(struct session *session, struct error *error) {
    const struct capture_options *options = session->options;
    const struct android_plan *plan = &session->plan;
    int64_t limit_ns = MAX(plan->limit_ns, session->perfetto.config.duration_ns);
    return phone_move_in(&session->phone, limit_ns, error) &&
           (!options->launch || target_prepare_launch(session, error)) &&
           (!options->command.count || program_start(session, error)) &&
           (!plan->uses_perfetto || perfetto_start(session, error));
}

/* Polls until the part is ready, or the capture is over. */
static bool await_part(struct session *session, const enum part_state *state, struct error *error) {
    while (*state == PART_STARTING && !is_cut_off(session) &&
           !recorder_wait_for_stop(session->recorder, QUICK_POLL_MS))
        if (!poll_parts(session, error))
            return false;
    return true;
}

static bool begin(struct session *session, struct error *error) {
    const struct capture_options *options = session->options;
    /* simpleperf comes second, because its first segment runs out while it waits. */
    if (!start_parts(session, error) || !await_part(session, &session->perfetto.state, error) ||
        (session->plan.sampler == SAMPLER_SIMPLEPERF && !simpleperf_start(session, error)) ||
        !await_part(session, &session->simpleperf.state, error))
        return false;
    if (recorder_is_stopping(session->recorder) || is_cut_off(session))
        return true;
    if ((options->launch && !target_launch(session, error)) ||
        (options->command.count && !program_release(session, error)))
        return false;
    session->recording_since_ns = clock_now_ns();
    session->phone.patience_ns = MAX(options->duration_ns, RECONNECT_SECONDS * NS_PER_SECOND);
    phone_set_phase(&session->phone, PHASE_RECORDING);
    return true;
}

static bool follow(struct session *session, struct error *error) {
    const struct android_plan *plan = &session->plan;
    int poll_ms = plan->is_live
                      ? LIVE_POLL_MS
                      : (int)MIN(MAX(plan->write_period_ns / NS_PER_MS, CALM_POLL_MS), 2500);
    while (!is_cut_off(session) &&
           !recorder_wait_for_stop(session->recorder, has_backlog(session) ? 0 : poll_ms))
        if (!poll_parts(session, error))
            return false;
    return true;
}

/* Signals each part once, and reads to the end of what it wrote. */
static bool stop_parts(struct session *session, struct error *error) {
    session->is_stopping = true;
    recorder_request_stop(session->recorder);
    phone_set_phase(&session->phone, PHASE_STOPPING);
    bool ok = true;
    int64_t deadline_ns = clock_now_ns() + STOP_SECONDS * NS_PER_SECOND;
    while (session->perfetto.state || session->simpleperf.state) {
        ok = poll_parts(session, ok ? error : NULL) && ok;
        if (has_backlog(session)) {
            deadline_ns = clock_now_ns() + STOP_SECONDS * NS_PER_SECOND;
        } else if (clock_now_ns() > deadline_ns) {
            session->is_unfinished = true;
            return error_set(error, "the device has not finished the capture after %d seconds",
                             STOP_SECONDS);
        } else if (session->perfetto.state || session->simpleperf.state) {
            usleep(QUICK_POLL_MS * 1000);
        }
    }
    return ok;
}

static bool tell_of_reboot(struct session *session, struct error *error) {
    if (!is_cut_off(session))
        return true;
    const char *cause = session->phone.has_rebooted
                            ? "The device rebooted during the capture"
                            : "The capture's files on the device are gone (it rebooted, or they "
                              "were removed)";
    recorder_add_finding(session->recorder, "device-rebooted", SEVERITY_LOSS, 1,
                         "%s, so the trace ends early. Record again for the rest.", cause);
    return !session->options ||
           error_set(error, "the capture was cut short; what was recorded until then is kept");
}

static void tell_of_backstop(struct session *session) {
    int64_t limit_ns = session->plan.limit_ns, since_ns = session->recording_since_ns;
    if (!session->options->duration_ns && since_ns && !session->options->config_path &&
        !session->options->gprof && clock_now_ns() - since_ns > limit_ns - 10 * NS_PER_SECOND)
        recorder_add_finding(session->recorder, "backstop-reached", SEVERITY_NOTE, 1,
                             "A capture with no duration ends after %" PRId64
                             " minutes. Give --duration for a longer one.",
                             limit_ns / NS_PER_SECOND / 60);
}

/* What cannot be fetched or undone now stays in the notes, for a recovery. */
static bool clear_up(struct session *session, struct error *error) {
    if (session->is_unfinished || !phone_move_out(&session->phone, error))
        return false;
    perfetto_forget(session);
    simpleperf_forget(session);
    program_forget(session);
    return true;
}

/* Beside the report, so that a benchmark's results say how they were recorded. */
static bool save_config(struct session *session, struct error *error) {
    const struct buffer *text = &session->perfetto.config.text;
    if (!session->options->report || !text->size)
        return true;
    char *path = memory_format("%s.config.txt", session->options->report);
    bool ok = file_replace(path, text->bytes, text->size, error);
    free(path);
    return ok;
}

static bool run_session(void *self, struct error *error) {
    struct session *session = self;
    bool ok = begin(session, error) && follow(session, error);
    ok = stop_parts(session, ok ? error : NULL) && ok;
    ok = tell_of_reboot(session, ok ? error : NULL) && ok;
    tell_of_backstop(session);
    if (session->options->command.count && session->recording_since_ns)
        ok = program_finish(session, ok ? error : NULL) && ok;
    ok = clear_up(session, ok ? error : NULL) && ok;
    return ok && save_config(session, error);
}

static bool recover(struct recorder *recorder, struct error *error) {
    struct phone left = {.recorder = recorder};
    bool is_ours = phone_resume(&left);
    phone_free(&left);
    if (!is_ours)
        return true;
    struct session *session = connect_to(recorder, recorder_device(recorder), error);
    if (!session)
        return false;
    phone_resume(&session->phone);
    perfetto_resume(session);
    simpleperf_resume(session);
    /* After a failure the phone keeps its copy, for another try. */
    bool ok = stop_parts(session, error) && tell_of_reboot(session, error) &&
              program_recover(session, error) && clear_up(session, error);
    close_session(session);
    return ok;
}

const struct backend android_backend = {
    .name = "android",
    .is_wanted = is_wanted,
    .open = open_session,
    .run = run_session,
    .close = close_session,
    .recover = recover,
};
