/* simpleperf on a phone. It cannot stream, so a live capture is a run of short recordings, which a
 * loop on the phone starts back to back; any other capture is one recording. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/android/answers.h"
#include "capture/android/session.h"

#define PROGRESS_NOTE "android-simpleperf"

/* simpleperf says this when --app, with no -p, finds no process. */
#define WAITING "'Waiting for process'"

enum {
    START_SECONDS = 5,
    COMMAND_START_SECONDS = 15,
};

struct job_name {
    char text[40];
};

static struct job_name name_job(const struct simpleperf_part *part) {
    struct job_name name;
    snprintf(name.text, sizeof name.text, "simpleperf-%" PRId64, part->attempt);
    return name;
}

/* Once the capture is `whole_at_size` long, it holds the next segment too. */
static void note_progress(struct session *session, int64_t whole_at_size) {
    char *note =
        memory_format("attempt=%" PRId64 "\nsegment=%" PRId64 "\nwhole=%" PRId64,
                      session->simpleperf.attempt, session->simpleperf.segment, whole_at_size);
    recorder_set_note(session->recorder, PROGRESS_NOTE, note);
    free(note);
}

/* Sets $main, and $pids to it and, unless $alone, to its relatives. Left to find an app itself,
 * simpleperf waits for ever for one that has gone, and no signal ends that wait. So only the first
 * recording of a cold start has no pids. */
static void append_pids(struct buffer *script, const struct session *session) {
    const struct android_target *target = &session->target.found;
    const struct capture_options *options = session->options;
    if (target->pid) {
        buffer_format(script, "main=%" PRId64 "\n", target->pid);
    } else if (options->launch) {
        buffer_format(script, "[ $k = %" PRId64 " ] || { set -- $(pidof -- ",
                      session->simpleperf.segment);
        text_append_shell_word(script, text_base_name(session->plan.process));
        buffer_append_text(script, "); main=$1; [ \"$main\" ] || exit 0; }\n");
    }
    buffer_append_text(script, "pids=$main; more=$main\n");
    if (options->app) {
        char *pattern = memory_format("^%s:", options->app);
        buffer_format(script, "[ \"$alone\" ] || [ ! \"$main\" ] || add $(pgrep -U %" PRId64 " -f ",
                      target->uid);
        text_append_shell_word(script, pattern);
        buffer_append_text(script, ")\n");
        free(pattern);
    } else if (options->command.count) {
        buffer_append_text(script, "[ \"$alone\" ] || while add $(pgrep -P $more); do :; done\n");
    }
}

/* Without root, simpleperf reaches an app by running itself inside it. */
static void append_target(struct buffer *script, const struct session *session) {
    const struct android_target *target = &session->target.found;
    const struct capture_options *options = session->options;
    if (options->all)
        buffer_append_text(script, " -a");
    if (target->package && (options->app || session->probe.uid != 0)) {
        buffer_append_text(script, " --app ");
        text_append_shell_word(script, target->package);
    }
    /* simpleperf_app_runner refuses a descriptor below 3. */
    buffer_append_text(script, " ${pids:+-p $pids} --start_profiling_fd 3 3>\"$d/cpu.started\"");
}

static bool start_job(struct session *session, struct error *error) {
    struct simpleperf_part *part = &session->simpleperf;
    const struct android_plan *plan = &session->plan;
    part->attempt++;
    part->started_ns = clock_now_ns();
    part->target_pid = session->target.found.pid;
    part->last_began_ns = 0;
    part->is_overdue = false;
    note_progress(session, INT64_MAX);

    struct buffer script = {0};
    buffer_format(&script,
                  "add() { more=; for q; do more=$more${more:+,}$q; done;"
                  " [ \"$more\" ] && pids=$pids,$more; }\n"
                  "k=%" PRId64 "; main=; alone=; while [ ! -e \"$d/stop\" ]; do\n",
                  part->segment);
    append_pids(&script, session);
    buffer_format(&script,
                  "read t p </proc/uptime; echo \"${t%%.*}${t#*.}\" >\"$d/cpu-$k.began\"\n"
                  "run simpleperf %s record",
                  session->probe.simpleperf);
    int64_t length_ms =
        (plan->segment_ns ? plan->segment_ns : plan->limit_ns + 10 * NS_PER_SECOND) / NS_PER_MS;
    buffer_format(&script, " -o \"$d/cpu.part\" --duration %" PRId64 ".%03" PRId64,
                  length_ms / 1000, length_ms % 1000);
    if (!plan->segment_ns && android_is_at_least(&plan->traits, 29))
        buffer_format(&script, " --size-limit %" PRId64, plan->size_limit_bytes);
    append_target(&script, session);
    simpleperf_append_options(&script, plan, &part->choice);
    /* A signal can catch simpleperf on its way out, with its recording already whole. It refuses
     * all the pids when one has ended meanwhile. */
    buffer_format(&script,
                  " 2>\"$d/%s.log\"; e=$?\n"
                  "[ -s \"$d/cpu.part\" ] && mv \"$d/cpu.part\" \"$d/cpu-$k.data\"\n"
                  "[ $e = 0 ] || [ -e \"$d/cpu-$k.data\" ] || [ \"$pids\" = \"$main\" ] ||"
                  " { alone=1; continue; }\n"
                  "[ $e = 0 ] || exit $e; alone=; k=$((k + 1)); %s; done",
                  name_job(part).text, plan->segment_ns ? "continue" : "break");
    bool ok = phone_start_job(&session->phone, name_job(part).text, buffer_text(&script), error);
    buffer_free(&script);
    return ok;
}

bool simpleperf_start(struct session *session, struct error *error) {
    /* simpleperf sets these itself, and leaves them so. */
    static const char *const properties[] = {
        "security.perf_harden", "debug.perf_event_max_sample_rate",
        "debug.perf_cpu_time_max_percent", "debug.perf_event_mlock_kb"};
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (!phone_keep_property(&session->phone, properties[i], error))
            return false;
    session->simpleperf.choice = simpleperf_first_choice(session->options);
    session->simpleperf.state = PART_STARTING;
    return start_job(session, error);
}

void simpleperf_resume(struct session *session) {
    char *note = recorder_note(session->recorder, PROGRESS_NOTE);
    if (!note)
        return;
    bool was_appended =
        recorder_file_size(session->recorder) >= (uint64_t)answers_number(note, "whole", INT64_MAX);
    session->simpleperf = (struct simpleperf_part){
        .state = PART_RUNNING,
        .attempt = answers_number(note, "attempt", 0),
        .segment = MIN(answers_number(note, "segment", 0), INT32_MAX) + was_appended};
    note_progress(session, INT64_MAX);
    free(note);
}

void simpleperf_forget(struct session *session) {
    recorder_set_note(session->recorder, PROGRESS_NOTE, NULL);
}

/* Only the half of simpleperf that is outside the app can be killed, unless run-as reaches in. */
static void ask_to_end_wait(const struct session *session, struct buffer *questions) {
    buffer_format(questions,
                  "f=$d/%s.log; [ ! -s \"$d/cpu.started\" ] && grep -qs " WAITING " \"$f\" &&"
                  " ! grep -qs 'Got process' \"$f\" && read p <\"$d/simpleperf.pid\" &&"
                  " { n=$(pgrep -P $p); kill -KILL $p; rm -f /data/local/tmp/tracepoint_events\n"
                  "[ ! \"$n\" ] || run-as ",
                  name_job(&session->simpleperf).text);
    text_append_shell_word(questions, session->options->app);
    buffer_append_text(questions, " kill $n || echo abandoned=1; }\n");
}

void simpleperf_ask(const struct session *session, struct buffer *questions) {
    const struct simpleperf_part *part = &session->simpleperf;
    if (part->state == PART_IDLE)
        return;
    bool is_cold_start = session->options && session->options->launch && !part->target_pid;
    if (session->is_stopping)
        buffer_append_text(questions, "true >\"$d/stop\"; halt simpleperf\n");
    if (is_cold_start && session->is_stopping)
        ask_to_end_wait(session, questions);
    else if (is_cold_start && part->state == PART_STARTING)
        buffer_format(questions, "grep -qs " WAITING " \"$d/%s.log\" && echo started=1\n",
                      name_job(part).text);
    buffer_format(questions,
                  "job %s; [ -s \"$d/cpu.started\" ] && echo started=1; f=$d/cpu-%" PRId64 "\n"
                  "[ -e \"$f.data\" ] && { read t <\"$f.began\"; echo began=$t; }\n",
                  name_job(part).text, part->segment);
}

static bool fetch_segment(struct session *session, const char *answers, struct error *error) {
    struct simpleperf_part *part = &session->simpleperf;
    int64_t began_ns = MIN(answers_number(answers, "began", 0), INT64_C(1) << 36) * 10 * NS_PER_MS;
    int64_t gap_ns =
        part->last_began_ns ? began_ns - part->last_began_ns - session->plan.segment_ns : 0;
    struct buffer packets = {0};
    bool ok = simpleperf_convert_segment(session, MAX(gap_ns, 0), &packets, error);
    if (ok) {
        note_progress(session, (int64_t)(recorder_file_size(session->recorder) + packets.size));
        ok = recorder_append(session->recorder, packets.bytes, packets.size) ||
             error_set(error, "cannot write the capture");
    }
    buffer_free(&packets);
    if (!ok)
        return false;
    part->last_began_ns = session->options ? began_ns : 0;
    part->segment++;
    note_progress(session, INT64_MAX);
    return phone_do(&session->phone, error, "rm -f \"$d/cpu-%" PRId64 "\".*", part->segment - 1);
}

static bool recover_from_failure(struct session *session, struct error *error) {
    struct simpleperf_part *part = &session->simpleperf;
    char *log = phone_job_log(&session->phone, name_job(part).text);
    const char *loss = part->segment ? NULL : simpleperf_next_choice(&part->choice, log);
    if (loss)
        recorder_add_finding(session->recorder, "sampler-fallback", SEVERITY_NOTE, 1,
                             "simpleperf fell back: %s.", loss);
    else
        error_set(error, "simpleperf failed on the device: %s%s", log,
                  strstr(log, "debuggable") || strstr(log, "profileable")
                      ? "\nAdd <profileable android:shell=\"true\"/> to the app's manifest, or "
                        "install a debuggable build"
                      : "");
    free(log);
    return loss && start_job(session, error);
}

static void explain_end(struct session *session) {
    const struct simpleperf_part *part = &session->simpleperf;
    const struct android_plan *plan = &session->plan;
    if (!session->is_stopping && part->recording_bytes >= plan->size_limit_bytes / 2)
        recorder_add_finding(session->recorder, "size-limit-reached", SEVERITY_LOSS, 1,
                             "simpleperf's recording reached its size limit of %s, and ends "
                             "early. Raise --size-limit, or lower --frequency.",
                             units_format(plan->size_limit_bytes, "bytes").text);
    if (!part->sample_count)
        recorder_add_finding(session->recorder, "nothing-sampled", SEVERITY_WARNING, 1,
                             "simpleperf took no sample, because %s did not run on a CPU while it "
                             "recorded. Use it during the capture, or add --off-cpu.",
                             plan->process ? plan->process : "the target");
}

/* simpleperf ends when its target does, and fails when that has gone before it starts. */
static bool hear_of_end(struct session *session, int status, struct error *error) {
    struct simpleperf_part *part = &session->simpleperf;
    const struct target_part *target = &session->target;
    bool has_target_gone = target->has_exited && target->found.pid != part->target_pid;
    if (!session->is_stopping) {
        /* The target's exit may be heard of a round later. */
        bool is_undecided = !part->is_overdue && session->recording_since_ns;
        part->is_overdue = true;
        if (is_undecided || (target->has_exited && !target->found.pid))
            return true;
        if (has_target_gone)
            return start_job(session, error);
        if (status != 0 && recover_from_failure(session, error))
            return true;
    }
    part->state = PART_IDLE;
    recorder_request_stop(session->recorder);
    if (!session->is_stopping && status != 0)
        return false;
    /* A signal is the stop itself, which came before simpleperf was ready for it. */
    if (session->options && status > 0 && status < 128 && !part->segment && !target->has_exited) {
        part->segment = 1; /* it is too late for a fallback */
        return recover_from_failure(session, error);
    }
    if (session->options)
        explain_end(session);
    return true;
}

bool simpleperf_hear(struct session *session, const char *answers, struct error *error) {
    struct simpleperf_part *part = &session->simpleperf;
    if (part->state == PART_IDLE)
        return true;
    if (answers_find(answers, "abandoned"))
        recorder_say(session->recorder,
                     "a part of simpleperf is still waiting for %s on the device, "
                     "and ends when that app next starts",
                     session->plan.process);
    part->has_more = answers_find(answers, "began");
    if (part->has_more) {
        part->state = PART_RUNNING;
        return fetch_segment(session, answers, error);
    }
    if (session->phone.has_rebooted || session->phone.is_wiped) {
        part->state = PART_IDLE;
        return true;
    }
    int status;
    /* A recovery has started no job, and must go on to clean up a full phone. */
    if (phone_job_state(answers, name_job(part).text, &status) != JOB_RUNNING)
        return (status == 0 || !part->started_ns ||
                phone_check_storage(&session->phone, session->phone.folder, error)) &&
               hear_of_end(session, status, error);
    int64_t patience_seconds =
        session->options && session->options->command.count ? COMMAND_START_SECONDS : START_SECONDS;
    if (answers_find(answers, "started") ||
        clock_now_ns() - part->started_ns > patience_seconds * NS_PER_SECOND)
        part->state = PART_RUNNING;
    return true;
}
