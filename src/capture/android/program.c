/* A command that is run on a phone, once the capture is ready for it. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/android/answers.h"
#include "capture/android/session.h"
#include "capture/gprof.h"

#define GPROF_NOTE "android-gprof"

enum {
    POLL_MS = 50,
    POLLS_FOR_PID = 200,
    POLLS_BEFORE_KILL = 60,
    MOST_SIGNAL_NUMBER = 64,
};

static void append_command(struct buffer *script, const struct capture_options *options) {
    if (options->gprof || strchr(options->command.items[0], '='))
        buffer_append_text(script, " env");
    if (options->gprof)
        buffer_format(script,
                      " CPUPROFILE=\"$d/gmon.out\" GMON_OUT_PREFIX=\"$d/gmon.out\""
                      " CPUPROFILE_FREQUENCY=%" PRId64,
                      gprof_frequency_hz(options));
    vector_each (word, &options->command) {
        buffer_append_byte(script, ' ');
        text_append_shell_word(script, *word);
    }
}

static bool await_pid(struct session *session, struct error *error) {
    for (int poll = 0; poll < POLLS_FOR_PID; poll++) {
        char *answers =
            phone_ask(&session->phone, error, "read p <\"$d/program.pid\" && echo pid=$p; true");
        if (!answers)
            return false;
        session->target.found.pid = session->program.pid = answers_number(answers, "pid", 0);
        free(answers);
        if (session->program.pid)
            return true;
        usleep(POLL_MS * 1000);
    }
    return error_set(error, "the device did not start a process for the command");
}

/* The process waits on a pipe, so that simpleperf can attach to its pid and find nothing there but
 * the command. When the capture is cleared away before it begins, the command never runs. */
bool program_start(struct session *session, struct error *error) {
    struct buffer script = {0};
    buffer_append_text(&script, "exec 2>/dev/null\n"
                                "{ while [ -d \"$d\" ] && [ ! -e \"$d/go\" ]; do sleep 0.05; done;"
                                " [ -e \"$d/go\" ] && echo; } |\n"
                                "run program sh -c 'read go && exec \"$@\" </dev/null 2>&1' sh");
    append_command(&script, session->options);
    bool ok = phone_start_job(&session->phone, "program", buffer_text(&script), error) &&
              await_pid(session, error);
    buffer_free(&script);
    session->program.output.path = memory_format("%s/program.log", session->phone.folder);
    return ok;
}

bool program_release(struct session *session, struct error *error) {
    session->program.state = PART_RUNNING;
    if (session->options->gprof)
        recorder_set_note(session->recorder, GPROF_NOTE, session->plan.process);
    return phone_do(&session->phone, error, "true >\"$d/go\"");
}

void program_ask(const struct session *session, struct buffer *questions) {
    if (session->program.state == PART_RUNNING)
        buffer_append_text(questions, "job program\n");
}

/* Output that nobody reads any more is no reason to lose the capture. */
static bool pass_output_on(void *context, const void *bytes, size_t size, struct error *error) {
    file_write_all(recorder_program_output_fd(context), bytes, size);
    return true;
}

/* A gmon.out has no room for findings. */
static void tell_of_exit(struct session *session, int status) {
    struct recorder *recorder = session->recorder;
    const char *name = session->plan.process;
    int signal_number = status - 128;
    if (signal_number <= 0 || signal_number > MOST_SIGNAL_NUMBER)
        recorder_say(recorder, "%s exited with status %d", name, status);
    else if (session->is_stopping || session->options->gprof)
        recorder_say(recorder, "%s was killed by signal %d (%s)", name, signal_number,
                     strsignal(signal_number));
    else
        recorder_add_finding(recorder, "target-ended", SEVERITY_NOTE, 1,
                             "%s was killed by signal %d (%s), which ended the capture.", name,
                             signal_number, strsignal(signal_number));
}

bool program_hear(struct session *session, const char *answers, struct error *error) {
    struct program_part *part = &session->program;
    if (part->state != PART_RUNNING)
        return true;
    if (!phone_read_on(&session->phone, &part->output, pass_output_on, session->recorder, error))
        return false;
    int status;
    enum job_state state = phone_job_state(answers, "program", &status);
    if (state == JOB_RUNNING)
        return true;
    if (state == JOB_ENDED)
        tell_of_exit(session, status);
    part->state = PART_IDLE;
    recorder_request_stop(session->recorder);
    return true;
}

static bool end_program(struct session *session, struct error *error) {
    bool ok = true;
    for (int poll = 0; ok && session->program.state == PART_RUNNING; poll++) {
        if (poll == 2 * POLLS_BEFORE_KILL)
            return error_set(error, "%s does not end on the device", session->plan.process);
        char *answers =
            phone_ask(&session->phone, error, "%s; job program",
                      poll == POLLS_BEFORE_KILL ? "read p <\"$d/program.pid\" && kill -KILL $p"
                                                : "halt program");
        ok = answers && program_hear(session, answers, error);
        free(answers);
        usleep(POLL_MS * 1000);
    }
    return ok;
}

static bool append_gmon(void *context, const void *bytes, size_t size, struct error *error) {
    return recorder_append_foreign(context, bytes, size) ||
           error_set(error, "cannot write the capture");
}

/* android-ndk-profiler writes to CPUPROFILE, and glibc to GMON_OUT_PREFIX with the pid after it. */
static bool fetch_gmon(struct session *session, const char *name, struct error *error) {
    if (!phone_do(&session->phone, error,
                  "for f in \"$d/gmon.out\" \"$d/gmon.out.%" PRId64 "\" \"$d\"/gmon.out.*; do"
                  " [ -s \"$f\" ] && { mv \"$f\" \"$d/gmon.chosen\"; break; }; done; true",
                  session->program.pid))
        return false;
    struct phone_file file = {memory_format("%s/gmon.chosen", session->phone.folder)};
    bool ok = phone_read_on(&session->phone, &file, append_gmon, session->recorder, error) &&
              (file.offset || gprof_refuse_missing(name, error));
    phone_file_free(&file);
    return ok;
}

bool program_finish(struct session *session, struct error *error) {
    if (recorder_should_end_program(session->recorder) && !end_program(session, error))
        return false;
    if (!session->options->gprof)
        return true;
    if (session->program.state != PART_RUNNING)
        return fetch_gmon(session, session->plan.process, error);
    session->is_unfinished = true;
    return gprof_refuse_running(session->plan.process, error);
}

bool program_recover(struct session *session, struct error *error) {
    char *name = recorder_note(session->recorder, GPROF_NOTE);
    if (!name)
        return true;
    char *answers = phone_ask(&session->phone, error, "job program");
    bool ok = answers && (phone_job_state(answers, "program", NULL) != JOB_RUNNING ||
                          gprof_refuse_running(name, error));
    struct error missing;
    if (ok && !fetch_gmon(session, name, &missing))
        recorder_say(session->recorder, "%s", missing.message);
    free(answers);
    free(name);
    return ok;
}

void program_forget(struct session *session) {
    recorder_set_note(session->recorder, GPROF_NOTE, NULL);
}
