#include "capture/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "capture/launch.h"
#include "capture/recent.h"
#include "capture/recorder_parts.h"
#include "capture/watcher.h"
#include "export/perfetto_writer.h"

enum {
    /* For a program that Ctrl-C has reached, to end in its own way. */
    KEYBOARD_GRACE_MS = 2000,
    /* For one that has ended, or been killed, to be seen as such. */
    REAP_MS = 2000,
};

struct job {
    struct recorder *recorder;
    const struct backend *backend;
    void *self;
    pthread_t thread;
    bool has_thread;
};

struct capture {
    struct recorder recorder;
    const struct recorder_setup *setup;
    struct watcher watcher;
    VECTOR(struct job) jobs;
    bool is_local;
};

static bool open_backends(struct capture *capture, struct error *error) {
    struct recorder *recorder = &capture->recorder;
    const struct backend *backend;
    for (size_t i = 0; (backend = recorder_backend_at(i)); i++) {
        if (!backend->is_wanted(recorder))
            continue;
        void *self = backend->open(recorder, error);
        if (!self)
            return false;
        vector_push(&capture->jobs, (struct job){recorder, backend, self});
    }
    if (recorder->cpu_refusal && !recorder->is_cpu_taken_over)
        return error_set(error, "%s", recorder->cpu_refusal);
    return capture->jobs.count ||
           error_set(error, "this kind of capture cannot be made on %s", recorder_device(recorder));
}

/* The log of a capture named `server` gets a name that the user did not choose, and may be using.
 */
static bool may_replace_log(const struct recorder_setup *setup) {
    char *usual_path = capture_output_path(setup->path);
    bool is_chosen = strcmp(setup->program_output, usual_path) != 0;
    free(usual_path);
    return is_chosen || setup->options->overwrite || text_ends_with(setup->path, ".pftrace");
}

static bool open_program_output(struct capture *capture, struct error *error) {
    const struct recorder_setup *setup = capture->setup;
    int *fd = &capture->recorder.program_output_fd;
    *fd = strcmp(setup->path, "-") == 0 ? STDERR_FILENO : STDOUT_FILENO;
    if (!setup->program_output || !setup->options->command.count)
        return true;
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
    *fd = open(setup->program_output, flags | (may_replace_log(setup) ? O_TRUNC : 0), 0600);
    return *fd >= 0 || error_from_errno(error, "cannot write %s", setup->program_output);
}

static void append_boundary(struct recorder *recorder, enum trace_boundary boundary,
                            int64_t time_ns) {
    struct buffer packet = {0};
    perfetto_write_boundary(boundary, time_ns, &packet);
    recorder_append(recorder, packet.bytes, packet.size);
    buffer_free(&packet);
}

static void describe_local_capture(struct recorder *recorder, int64_t start_ns) {
    append_boundary(recorder, TRACE_START, start_ns);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    recorder_set_fact(recorder, "device", host);
    char *target = local_target_describe(&recorder->target, recorder->options);
    recorder_set_fact(recorder, "target", target);
    free(target);
}

static bool start(struct capture *capture, struct error *error) {
    struct recorder *recorder = &capture->recorder;
    const struct capture_options *options = recorder->options;
    struct local_target *target = &recorder->target;
    if (capture->is_local &&
        !(capture_options_check_platform(options, &(struct capture_platform){0}, error) &&
          local_target_find(target, options, error)))
        return false;
    if (!open_program_output(capture, error) || !open_backends(capture, error))
        return false;
    int output_fd = recorder->program_output_fd;
    struct launched_setup launch = {output_fd,
                                    capture->setup->program_output ? output_fd : STDERR_FILENO,
                                    &capture->watcher.original_mask};
    if (!local_target_fork(target, launch, error))
        return false;
    int64_t start_ns = clock_read_ns(CLOCK_BOOTTIME);
    vector_each (job, &capture->jobs)
        if (job->backend->attach && !job->backend->attach(job->self, error))
            return false;
    if (!capture->is_local)
        return true;
    if (recorder_is_stopping(recorder))
        return error_set(error, "the capture was stopped before it had started");
    if (target->program.is_held && !launched_release(&target->program, error))
        return false;
    if (!options->gprof)
        describe_local_capture(recorder, start_ns);
    recorder_set_phase(recorder, PHASE_RECORDING, NULL);
    capture->watcher.has_target = true;
    return true;
}

static void *run_job(void *argument) {
    struct job *job = argument;
    struct error error;
    if (!job->backend->run(job->self, &error))
        recorder_fail(job->recorder, &error);
    recorder_request_stop(job->recorder);
    return NULL;
}

static void run_jobs(struct capture *capture) {
    struct recorder *recorder = &capture->recorder;
    vector_each (job, &capture->jobs) {
        struct error error;
        job->has_thread = thread_start(&job->thread, run_job, job, &error);
        if (!job->has_thread)
            recorder_fail(recorder, &error);
    }
    recorder_wait_for_stop(recorder, -1);
    int64_t end_ns = clock_read_ns(CLOCK_BOOTTIME);
    recorder_set_phase(recorder, PHASE_STOPPING, NULL);
    vector_each (job, &capture->jobs)
        if (job->has_thread)
            pthread_join(job->thread, NULL);
    if (capture->is_local && !recorder->options->gprof)
        append_boundary(recorder, TRACE_END, end_ns);
}

static void report_exit(struct recorder *recorder, const char *name, int status, bool is_expected) {
    if (WIFEXITED(status))
        recorder_say(recorder, "%s exited with status %d", name, WEXITSTATUS(status));
    else if (is_expected)
        recorder_say(recorder, "%s was ended with the capture, by signal %d (%s)", name,
                     WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        recorder_add_finding(recorder, "target-ended", SEVERITY_NOTE, 1,
                             "%s was killed by signal %d (%s), which ended the capture.", name,
                             WTERMSIG(status), strsignal(WTERMSIG(status)));
}

static void settle_program(struct capture *capture, const char *name) {
    struct recorder *recorder = &capture->recorder;
    struct launched *program = &recorder->target.program;
    enum stop_cause cause = capture->watcher.cause;
    int wait_ms = cause == STOP_KEYBOARD       ? KEYBOARD_GRACE_MS
                  : cause == STOP_TARGET_ENDED ? REAP_MS
                                               : 0;
    int status;
    bool has_ended = launched_wait(program, wait_ms, &status);
    if (!has_ended && recorder->should_end_program) {
        launched_end(program);
        has_ended = launched_wait(program, REAP_MS, &status);
    }
    if (has_ended)
        report_exit(recorder, name, status, recorder->should_end_program);
    else
        recorder_say(recorder, "%s is still running", name);
}

static void explain_stop(struct capture *capture) {
    struct recorder *recorder = &capture->recorder;
    enum stop_cause cause = capture->watcher.cause;
    const char *fault = cause == STOP_HANG_UP       ? "its terminal hung up"
                        : cause == STOP_VIEWER_GONE ? "its viewer went away"
                                                    : NULL;
    /* The recorder on a host over ssh adds its own finding. */
    if (fault && (capture->is_local || capture_options_are_for_phone(recorder->options)))
        recorder_add_finding(recorder, "capture-stopped", SEVERITY_NOTE, 1,
                             "The capture was stopped and saved because %s. With --detach it "
                             "would have run on.",
                             fault);
    else if (fault)
        recorder_say(recorder, "the capture was stopped and saved because %s", fault);
    if (!capture->is_local)
        return;
    char *name = local_target_describe(&recorder->target, recorder->options);
    if (recorder->target.program.pid)
        settle_program(capture, name);
    else if (cause == STOP_TARGET_ENDED)
        recorder_add_finding(recorder, "target-ended", SEVERITY_NOTE, 1,
                             "%s exited, which ended the capture. If it has restarted under a "
                             "new pid, capture it again.",
                             name);
    free(name);
}

static void record(struct capture *capture) {
    struct recorder *recorder = &capture->recorder;
    struct error error;
    if (start(capture, &error)) {
        run_jobs(capture);
        explain_stop(capture);
    } else {
        recorder_fail(recorder, &error);
    }
    while (capture->jobs.count) {
        const struct job *job = &capture->jobs.items[--capture->jobs.count];
        job->backend->close(job->self);
    }
    vector_free(&capture->jobs);
    int output_fd = recorder->program_output_fd;
    if (output_fd > STDERR_FILENO) {
        if (!recorder->target.program.pid && lseek(output_fd, 0, SEEK_END) == 0)
            unlink(capture->setup->program_output);
        close(output_fd);
    }
}

bool recorder_run(const struct recorder_setup *setup, bool *has_data, struct error *error) {
    const struct capture_options *options = setup->options;
    *has_data = false;
    struct capture_output output;
    if (!output_create(&output, setup->path, options->overwrite, error))
        return false;
    /* For an app, the Android backend chooses the phone. */
    const char *device = options->device ? options->device : options->app ? "" : "local";
    struct capture capture = {.setup = setup};
    struct recorder *recorder = &capture.recorder;
    recorder_init(recorder, output, (struct capture_state){.device = memory_text(device)},
                  setup->listener);
    recorder->options = options;
    capture.is_local = recorder_is_local(recorder);
    if (!watcher_start(&capture.watcher, recorder, setup->control_fd, error)) {
        recorder_fail(recorder, error);
        return recorder_finish(recorder, has_data, error);
    }
    if (recorder_save_state(recorder)) {
        if (output.is_file)
            recent_remember(setup->path);
        record(&capture);
    }
    watcher_finish(&capture.watcher);
    return recorder_finish(recorder, has_data, error);
}
