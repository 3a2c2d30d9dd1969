/* The perfetto command on a phone: it records into a file there, which is followed by offset. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/android/answers.h"
#include "capture/android/session.h"

#define TRACES "/data/misc/perfetto-traces/"
#define TRACE_NOTE "android-trace"
#define CLOCK_NOTE "android-clock-offset"

enum {
    START_POLL_MS = 100,
    START_POLLS = 100,
    ARMING_SECONDS = 3,
    SHORT_WAIT_SECONDS = 60,
};

static bool start_traced(struct session *session, struct error *error) {
    struct phone *phone = &session->phone;
    if (!phone_keep_property(phone, "persist.traced.enable", error))
        return false;
    char *answers = phone_ask(phone, error,
                              "setprop persist.traced.enable 1; for try in 1 2 3 4 5 6 7 8 9 10; do"
                              " [ \"$(getprop init.svc.traced)\" = running ] && echo running=1 &&"
                              " break; sleep 0.3; done; sleep 0.2");
    bool ok = answers && (answers_find(answers, "running") ||
                          error_set(error, "Perfetto's traced is not running, and setting "
                                           "persist.traced.enable did not start it. Reboot the "
                                           "device, or see why with 'adb logcat -s perfetto'"));
    free(answers);
    return ok;
}

/* Up to Android 10 the shell cannot delete a trace, so captures reuse a name. mkdir hands each name
 * to one capture at a time. */
static char *claim_reused_name(struct session *session, struct error *error) {
    char *answers = phone_ask(
        &session->phone, error,
        "for n in 1 2 3 4 5 6 7 8 9; do f=${d%%-*}-slot-$n; [ -s \"$d/slot-path\" ] && break\n"
        " mkdir \"$f\" 2>/dev/null && echo \"$f\" >\"$d/slot-path\"; done\n"
        "read f <\"$d/slot-path\" && echo slot=${f##*-}; true");
    int64_t slot = answers ? answers_number(answers, "slot", 0) : 0;
    if (answers && !slot)
        error_set(error, "nine captures hold this device already. End one with 'stacktop stop "
                         "FILE', or remove /data/local/tmp/stacktop-* there");
    free(answers);
    return slot ? memory_format(TRACES "stacktop-%" PRId64 ".pftrace", slot) : NULL;
}

/* Under a reused name lies the previous trace, until perfetto has opened the file. */
static bool await_new_file(struct session *session, const char *path, struct error *error) {
    for (int poll = 0; poll < START_POLLS; poll++) {
        char *answers = phone_ask(&session->phone, error,
                                  "job perfetto; read old <\"$d/old-trace\"\n"
                                  "[ \"$(stat -c '%%s %%y' %s)\" = \"$old\" ] || echo new=1",
                                  path);
        if (!answers)
            return false;
        bool is_new = answers_find(answers, "new");
        bool is_running = phone_job_state(answers, "perfetto", NULL) == JOB_RUNNING;
        free(answers);
        if (is_new)
            return true;
        if (!is_running)
            break;
        usleep(START_POLL_MS * 1000);
    }
    char *log = phone_job_log(&session->phone, "perfetto");
    error_set(error, "perfetto did not start: %s", log);
    free(log);
    return false;
}

/* SELinux lets perfetto use the shell's pipes, but not its files. On Android 9, SIGTERM kills it.
 */
static bool start_job(struct session *session, const char *path, struct error *error) {
    const struct android_config *config = &session->perfetto.config;
    bool is_text = !config->binary.size;
    char *script = memory_format(
        "%scat \"$d/config\" | run perfetto perfetto%s -c - -o %s 2>&1 | cat",
        android_is_at_least(&session->plan.traits, 29) ? "" : "true >\"$d/perfetto.needs-int\"; ",
        is_text ? " --txt" : "", path);
    bool ok =
        phone_write(&session->phone, "config", is_text ? &config->text : &config->binary, error) &&
        phone_start_job(&session->phone, "perfetto", script, error);
    free(script);
    return ok;
}

bool perfetto_start(struct session *session, struct error *error) {
    struct perfetto_part *part = &session->perfetto;
    struct phone *phone = &session->phone;
    if (!session->probe.is_traced_running && !start_traced(session, error))
        return false;
    bool is_reused = !android_is_at_least(&session->plan.traits, 30);
    char *path = is_reused ? claim_reused_name(session, error)
                           : memory_format(TRACES "%s.pftrace", text_base_name(phone->folder));
    if (!path ||
        !phone_do(phone, error,
                  "f=%s; echo \"$f\" >\"$d/trace-path\" &&"
                  " echo \"$(stat -c '%%s %%y' \"$f\" 2>/dev/null)\" >\"$d/old-trace\"",
                  path) ||
        !start_job(session, path, error) || (is_reused && !await_new_file(session, path, error))) {
        free(path);
        return false;
    }
    recorder_set_note(session->recorder, TRACE_NOTE, path);
    part->trace.path = path;
    part->state = PART_STARTING;
    part->started_ns = clock_now_ns();
    return true;
}

void perfetto_resume(struct session *session) {
    struct perfetto_part *part = &session->perfetto;
    part->trace.path = recorder_note(session->recorder, TRACE_NOTE);
    part->trace.offset = recorder_stream_size(session->recorder);
    part->state = part->trace.path ? PART_RUNNING : PART_IDLE;
    char *offset = recorder_note(session->recorder, CLOCK_NOTE);
    part->watch.clock_offset_ns = offset ? strtoll(offset, NULL, 10) : 0;
    free(offset);
}

void perfetto_forget(struct session *session) {
    recorder_set_note(session->recorder, TRACE_NOTE, NULL);
    recorder_set_note(session->recorder, CLOCK_NOTE, NULL);
}

int64_t perfetto_clock_offset_ns(const struct session *session) {
    return session->perfetto.watch.clock_offset_ns;
}

static bool is_awaited(const struct session *session) {
    return session->options->launch || session->options->command.count;
}

/* traced announces android.heapprofd as started once it has asked init for that daemon. Only later
 * does heapprofd set the property that a new process looks at. */
static bool awaits_heapprofd(const struct session *session) {
    return session->perfetto.state == PART_STARTING && session->plan.has_heap &&
           is_awaited(session);
}

void perfetto_ask(const struct session *session, struct buffer *questions) {
    if (session->perfetto.state == PART_IDLE)
        return;
    if (session->is_stopping)
        buffer_append_text(questions,
                           "halt perfetto; [ -e \"$d/perfetto.refused\" ] && echo refused=1\n");
    if (awaits_heapprofd(session))
        buffer_append_text(questions, "[ \"$(getprop heapprofd.enable)\" ] && echo armed=1\n");
    buffer_append_text(questions, "job perfetto\n");
}

static void watch_fresh_bytes(struct session *session) {
    struct perfetto_part *part = &session->perfetto;
    struct trace_watch before = part->watch, *watch = &part->watch;
    trace_watch_feed(watch, part->trace.fresh.bytes, part->trace.fresh.size);
    if (watch->clock_offset_ns / NS_PER_MS != before.clock_offset_ns / NS_PER_MS) {
        char *offset = memory_format("%" PRId64, watch->clock_offset_ns);
        recorder_set_note(session->recorder, CLOCK_NOTE, offset);
        free(offset);
    }
    /* The trace itself holds these two, so they are only said. */
    if (watch->has_heap_overrun && !before.has_heap_overrun)
        recorder_say(session->recorder,
                     "heapprofd's buffer overran, which ends that process's profile. Raise "
                     "--shmem-size or --interval, and leave out --no-block");
    if (watch->was_heap_rejected && !before.was_heap_rejected)
        recorder_say(session->recorder, "heapprofd rejected the process, because another capture "
                                        "is profiling it. End that one first");
}

/* From Android 11 the trace announces its start, and then that of every source. Before that, only
 * time can tell. A target that is launched too soon is missed, so it gets the longest wait. */
static bool is_ready(const struct session *session) {
    const struct perfetto_part *part = &session->perfetto;
    int64_t patience_seconds = 1;
    if (part->watch.has_tracing_started)
        patience_seconds = is_awaited(session) ? ANDROID_SLOWEST_START_SECONDS : 3;
    else if (android_is_at_least(&session->plan.traits, 30) && !part->trace.offset)
        patience_seconds = is_awaited(session) ? 8 : 3;
    return part->watch.have_sources_started ||
           clock_now_ns() - part->started_ns > patience_seconds * NS_PER_SECOND;
}

static void end_start(struct session *session, const char *answers) {
    struct perfetto_part *part = &session->perfetto;
    part->ready_since_ns = part->ready_since_ns ? part->ready_since_ns : clock_now_ns();
    if (!awaits_heapprofd(session) || answers_find(answers, "armed") ||
        clock_now_ns() - part->ready_since_ns > ARMING_SECONDS * NS_PER_SECOND)
        part->state = PART_RUNNING;
}

/* These two are taken back, with a count of -1, when data comes after all. */
static void tell_of_no_allocation(struct session *session, int count) {
    const struct android_plan *plan = &session->plan;
    recorder_add_finding(
        session->recorder, "nothing-allocated", SEVERITY_WARNING, count,
        "No allocation by %s has been sampled: it is idle, another capture holds it%s. %s",
        plan->process ? plan->process : "any process",
        plan->traits.platform.is_user_build ? ", or it is not profileable"
                                            : ", or it does not use malloc",
        plan->options->command.count
            ? "If the command starts another program, name that with --process-name."
            : "Use it, record from a cold start with --launch, or lower --interval.");
}

static void tell_of_no_sample(struct session *session, int count) {
    recorder_add_finding(session->recorder, "nothing-sampled", SEVERITY_WARNING, count,
                         "linux.perf has no sample of %s: it is idle, or traced_perf cannot "
                         "sample it. Use it, or try --sampler simpleperf.",
                         session->plan.process ? session->plan.process : "any process");
}

static void explain_silence(struct session *session, bool has_ended) {
    struct perfetto_part *part = &session->perfetto;
    const struct android_plan *plan = &session->plan;
    const struct trace_watch *watch = &part->watch;
    int64_t since_ns = session->recording_since_ns;
    int64_t due_ns = MAX(plan->dump_interval_ns, plan->options->dump_phase_ns) +
                     2 * plan->flush_period_ns + plan->write_period_ns + 2 * NS_PER_SECOND;
    bool is_due = has_ended || (since_ns && clock_now_ns() - since_ns > due_ns);

    bool lacks_heap = is_due && plan->has_heap && !watch->has_heap_samples &&
                      !watch->was_heap_rejected && !watch->has_heap_overrun;
    bool lacks_cpu = is_due && plan->sampler == SAMPLER_PERFETTO && !watch->has_cpu_samples;
    tell_of_no_allocation(session, lacks_heap - part->has_warned_of_heap);
    tell_of_no_sample(session, lacks_cpu - part->has_warned_of_cpu);
    part->has_warned_of_heap = lacks_heap;
    part->has_warned_of_cpu = lacks_cpu;
}

/* perfetto exits with 0 when the service refuses it, and says nothing of a size limit. */
static bool explain_early_end(struct session *session, const char *log, struct error *error) {
    const struct perfetto_part *part = &session->perfetto;
    int64_t limit_bytes = part->config.size_limit_bytes;
    bool has_failed = strstr(log, "Service error") || strstr(log, "Could not connect");
    if (has_failed)
        return error_set(error, "Perfetto %s the capture: %s.%s",
                         part->trace.offset ? "ended" : "refused", log,
                         strstr(log, "concurrent") ? " End another capture on the device" : "");
    if (strstr(log, "Disconnected from"))
        return error_set(error, "Perfetto's traced died on the device during the capture. See why "
                                "with 'adb logcat -s perfetto'");
    if (!phone_check_storage(&session->phone, TRACES, error))
        return false;
    /* The packet that would cross the limit is left out, however large it is. */
    bool has_finished = strstr(log, "written") || strstr(log, "Wrote");
    if (limit_bytes && (part->trace.offset >= (uint64_t)limit_bytes / 10 * 9 ||
                        (has_finished && limit_bytes - (int64_t)part->trace.offset < 8 << 20))) {
        recorder_add_finding(session->recorder, "size-limit-reached", SEVERITY_LOSS, 1,
                             "The trace reached its size limit of %s, and ends early. Raise "
                             "--size-limit, or record fewer sources.",
                             units_format(limit_bytes, "bytes").text);
        return true;
    }
    if (has_finished && session->options->config_path)
        return true;
    return error_set(error, "perfetto ended early on the device: %s", log);
}

static bool explain_end(struct session *session, enum job_state state, struct error *error) {
    const struct perfetto_part *part = &session->perfetto;
    if (state == JOB_VANISHED && phone_check_storage(&session->phone, TRACES, NULL))
        return error_set(error,
                         "perfetto was killed on the device. A restart of adbd does that, as "
                         "after 'adb root' or a change of USB mode");
    int64_t ran_ns = clock_now_ns() - part->started_ns;
    bool has_run_out = part->config.duration_ns && ran_ns >= part->config.duration_ns / 20 * 19;
    char *log = phone_job_log(&session->phone, "perfetto");
    bool is_expected = (session->is_stopping || has_run_out) && !strstr(log, "Service error");
    bool ok = is_expected || explain_early_end(session, log, error);
    if (ok && !part->trace.offset)
        ok = error_set(error, "perfetto wrote nothing: %s", log);
    if (ok && is_expected)
        explain_silence(session, true);
    free(log);
    return ok;
}

/* SELinux on Android 9 lets only root signal perfetto. */
static bool wait_or_leave(struct session *session, struct error *error) {
    const struct perfetto_part *part = &session->perfetto;
    int64_t left_ns = part->started_ns + part->config.duration_ns - clock_now_ns();
    if (part->config.duration_ns && left_ns < SHORT_WAIT_SECONDS * NS_PER_SECOND)
        return true;
    session->is_unfinished = true;
    return error_set(error, "this device does not let the shell stop perfetto, which records on to "
                            "the end of its duration, so give --duration next time. What it has "
                            "written is saved; after that, 'stacktop stop FILE' fetches the rest");
}

bool perfetto_hear(struct session *session, const char *answers, struct error *error) {
    struct perfetto_part *part = &session->perfetto;
    if (part->state == PART_IDLE)
        return true;
    const struct buffer *fresh = &part->trace.fresh;
    if (fresh->size && !recorder_append_stream(session->recorder, fresh->bytes, fresh->size))
        return error_set(error, "cannot write the capture");
    watch_fresh_bytes(session);
    /* The job was asked about before the file was read, so an ended one has been read in full. */
    enum job_state state = phone_job_state(answers, "perfetto", NULL);
    if (state != JOB_RUNNING && !part->trace.has_more) {
        part->state = PART_IDLE;
        bool is_known = !session->options || session->phone.has_rebooted || session->phone.is_wiped;
        bool ok = is_known || explain_end(session, state, error);
        recorder_request_stop(session->recorder);
        return ok;
    }
    if (answers_find(answers, "refused") && !part->trace.has_more)
        return wait_or_leave(session, error);
    if (part->state == PART_STARTING && is_ready(session))
        end_start(session, answers);
    if (session->options)
        explain_silence(session, false);
    return true;
}
