/* The process that a capture is about: an app's cold start, and noticing an exit or a restart. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/android/answers.h"
#include "capture/android/session.h"

#define LAUNCHER "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER"

enum {
    RESTART_SECONDS = 5, /* that Android takes to bring back a process which it restarts */
    FIRST_START_SECONDS = 20,
};

static char *ask_about_app(struct session *session, const char *script, struct error *error) {
    struct buffer app = {0};
    text_append_shell_word(&app, session->options->app);
    char *output = phone_ask(&session->phone, error, "app=%s\n%s", buffer_text(&app), script);
    buffer_free(&app);
    return output;
}

/* An app with two launcher activities, as every one with LeakCanary has, resolves to the system's
 * chooser. */
bool target_prepare_launch(struct session *session, struct error *error) {
    char *answers = ask_about_app(
        session,
        "a=$(cmd package resolve-activity --brief " LAUNCHER " \"$app\" | tail -n 1)\n"
        "case $a in \"$app\"/*) ;; */*) a=$(cmd package query-activities --components " LAUNCHER
        " \"$app\" | grep -v /leakcanary | head -n 1);; esac\n"
        "case $a in No\\ activity*) echo none=1; exit;; */*) a=\"-n $a\";;"
        " *) a=$app;; esac\n"
        "echo \"$a\" >\"$d/activity\"; am force-stop \"$app\"",
        error);
    bool ok = answers && (!answers_find(answers, "none") ||
                          error_set(error,
                                    "%s has no launcher activity. Start it yourself, and leave out "
                                    "--launch",
                                    session->options->app));
    free(answers);
    return ok;
}

bool target_launch(struct session *session, struct error *error) {
    char *output =
        phone_ask(&session->phone, error,
                  "read -r a <\"$d/activity\"; set -f; am start " LAUNCHER " $a 2>&1; true");
    if (!output)
        return false;
    /* am exits with 0 whatever happened, on some versions. */
    const char *complaint = strstr(output, "Error");
    complaint = complaint && (complaint == output || complaint[-1] == '\n') ? complaint : NULL;
    char *words = answers_last_words(complaint ? complaint : "");
    bool ok = !complaint || error_set(error, "cannot launch %s: %s", session->options->app, words);
    free(words);
    free(output);
    session->target.absent_since_ns = clock_now_ns();
    return ok;
}

static bool is_followed_by_name(const struct session *session) {
    const struct capture_options *options = session->options;
    return options->app || options->name;
}

void target_ask(const struct session *session, struct buffer *questions) {
    const struct target_part *target = &session->target;
    if (target->found.pid) {
        buffer_format(questions, "[ -d /proc/%" PRId64 " ] || echo exited=1\n", target->found.pid);
    } else if (target->absent_since_ns && is_followed_by_name(session)) {
        buffer_append_text(questions, "echo pid=$(pidof -- ");
        text_append_shell_word(questions, text_base_name(session->plan.process));
        buffer_append_text(questions, ")\n");
    }
}

static void hear_of_exit(struct session *session) {
    struct target_part *target = &session->target;
    /* A command's exit is the end that was expected. */
    if (!session->options->command.count)
        recorder_add_finding(session->recorder, "target-ended", SEVERITY_WARNING, 1,
                             "%s (%" PRId64 ") exited or crashed during the capture, so its data "
                             "ends there. 'adb logcat -b crash' says whether it crashed.",
                             session->plan.process, target->found.pid);
    target->found.pid = 0;
    target->has_exited = true;
    target->absent_since_ns = clock_now_ns();
}

static void hear_of_absence(struct session *session) {
    const struct target_part *target = &session->target;
    int64_t patience_seconds = !is_followed_by_name(session) ? 0
                               : target->has_exited          ? RESTART_SECONDS
                                                             : FIRST_START_SECONDS;
    /* A command ends its capture itself, and a system trace has more to show than the target. */
    if (session->options->command.count || capture_options_need_perfetto(session->options) ||
        clock_now_ns() - target->absent_since_ns < patience_seconds * NS_PER_SECOND)
        return;
    if (!target->has_exited)
        recorder_add_finding(session->recorder, "target-ended", SEVERITY_WARNING, 1,
                             "%s was launched, but no process of that name stayed up. 'adb logcat "
                             "-b crash' says whether it crashed.",
                             session->plan.process);
    recorder_request_stop(session->recorder);
}

void target_hear(struct session *session, const char *answers) {
    struct target_part *target = &session->target;
    if (!session->options || session->phone.has_rebooted || session->phone.is_wiped)
        return;
    int64_t pid = answers_number(answers, "pid", 0);
    if (answers_find(answers, "exited"))
        hear_of_exit(session);
    else if (pid && target->has_exited)
        recorder_add_finding(session->recorder, "target-restarted", SEVERITY_NOTE, 1,
                             "%s restarted as process %" PRId64 ", which the capture follows. Use "
                             "--process to look at one of them.%s",
                             session->plan.process, pid,
                             session->plan.sampler == SAMPLER_PERFETTO
                                 ? " If the new one has no CPU samples, linux.perf saw it before "
                                   "it had its name: use --sampler simpleperf."
                                 : "");
    if (pid)
        target->found.pid = pid;
    if (!target->found.pid && target->absent_since_ns && !session->is_stopping)
        hear_of_absence(session);
}
