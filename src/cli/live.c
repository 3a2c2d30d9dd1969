#include "cli/live.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    POLL_MS = 50
};

static bool has_content(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

static enum ui_outcome show_capture(struct live *live, struct ui *ui, struct reading *reading,
                                    struct capture_options *options) {
    live->launch = capture_launch_start(options, true, &live->error);
    if (!live->launch)
        return UI_FAILED;
    if (!ui_await_capture(ui, live->launch, false))
        return UI_QUIT;
    struct launch_status status = capture_launch_poll(live->launch);
    const char *path = capture_launch_path(live->launch);
    if (!status.has_file || (status.has_failed && !has_content(path))) {
        error_set(&live->error, "%s", status.messages);
        return UI_FAILED;
    }
    struct browsing browsing = {reading_open(reading, path, NULL, &live->error),
                                path,
                                NULL,
                                &reading->query,
                                &reading->load,
                                live->launch,
                                options};
    return browsing.session ? ui_browse(ui, &browsing, &live->error) : UI_FAILED;
}

void live_show(struct live *live, struct ui *ui, struct reading *reading,
               struct capture_options *options) {
    options->live = true;
    enum ui_outcome outcome;
    while ((outcome = show_capture(live, ui, reading, options)) == UI_RETRY) {
        capture_launch_stop(live->launch);
        if (!ui_await_capture(ui, live->launch, true))
            return;
        vector_push(&live->earlier_paths, memory_text(capture_launch_path(live->launch)));
        capture_launch_free(live->launch);
        /* The first capture is kept, so the next cannot have its name. */
        capture_field_clear(capture_field_find("output"), options);
    }
    live->has_failed = outcome == UI_FAILED;
    live->is_detached = outcome == UI_DETACH || (options->detach && outcome == UI_QUIT);
}

bool live_discard_failed_start(struct live *live) {
    if (!live->has_failed || !live->launch)
        return live->has_failed;
    struct launch_status status = capture_launch_poll(live->launch);
    if (status.phase != PHASE_ENDED ||
        (status.has_file && has_content(capture_launch_path(live->launch))))
        return false;
    capture_launch_free(live->launch);
    live->launch = NULL;
    return true;
}

void live_say_running(const char *path) {
    struct buffer word = {0};
    text_append_shell_word(&word, path);
    const char *quoted = buffer_text(&word);
    command_say("the capture goes on. To watch it: stacktop %s\nTo end it: stacktop stop %s",
                quoted, quoted);
    buffer_free(&word);
}

static void say_ending(struct capture_launch *launch, struct launch_status status) {
    const char *path = capture_launch_path(launch);
    for (const char *line = status.messages; *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");
        command_say("%.*s", length, line);
        line += length;
    }
    char *output_path = capture_output_path(path);
    if (status.has_file && has_content(output_path))
        command_say("the program's output is in %s", output_path);
    free(output_path);
    if (status.has_file && has_content(path))
        command_say("the capture is in %s", path);
}

static bool has_terminal_hung_up(void) {
    return !isatty(STDOUT_FILENO) && errno == EIO;
}

/* Returns whether the recorder failed, which it has then said itself. */
static bool end_recorder(struct live *live) {
    struct launch_status status = capture_launch_poll(live->launch);
    if (status.phase != PHASE_ENDED && live->is_detached) {
        capture_launch_detach(live->launch);
        live_say_running(capture_launch_path(live->launch));
        return false;
    }
    if (status.phase != PHASE_ENDED)
        command_say("stopping the capture...");
    if (has_terminal_hung_up())
        capture_launch_hang_up(live->launch);
    capture_launch_stop(live->launch);
    status = capture_launch_wait(live->launch, PHASE_ENDED);
    say_ending(live->launch, status);
    return status.has_failed;
}

enum exit_status live_finish(struct live *live) {
    vector_each (path, &live->earlier_paths)
        command_say("an earlier capture is in %s", *path);
    vector_free_texts(&live->earlier_paths);
    bool has_recorder_failed = live->launch && end_recorder(live);
    if (live->launch)
        capture_launch_free(live->launch);
    if (has_recorder_failed)
        return STATUS_FAILED;
    return live->has_failed ? command_fail(&live->error) : STATUS_DONE;
}

/* Ctrl-C ends the capture, and the graph is still printed. */
static struct launch_status wait_for_end(struct capture_launch *launch) {
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, &before);
    while (capture_launch_poll(launch).phase != PHASE_ENDED &&
           sigtimedwait(&endings, NULL, &(struct timespec){0, POLL_MS * NS_PER_MS}) < 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    capture_launch_stop(launch);
    return capture_launch_wait(launch, PHASE_ENDED);
}

enum exit_status live_print(struct reading *reading, const struct capture_options *options) {
    struct live live = {.is_detached = options->detach};
    live.launch = capture_launch_start(options, false, &live.error);
    live.has_failed = !live.launch;
    if (!live.launch)
        return live_finish(&live);
    struct launch_status status = options->detach
                                      ? capture_launch_wait(live.launch, PHASE_RECORDING)
                                      : wait_for_end(live.launch);
    const char *path = capture_launch_path(live.launch);
    /* The recorder says the findings. */
    enum exit_status printed = status.phase == PHASE_ENDED && status.has_file && has_content(path)
                                   ? reading_print_flame(reading, path, false)
                                   : STATUS_DONE;
    enum exit_status finished = live_finish(&live);
    return MAX(printed, finished);
}
