/* stacktop stop */
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/recorder.h"
#include "capture/state.h"
#include "cli/command.h"

enum {
    CHECK_EVERY_MS = 10,
    PATIENCE_MS = 5000,
};

static void say(void *owner, const char *message) {
    command_say("%s", message);
}

static bool stop_live(const char *path, struct error *error) {
    /* A recorder that has only just taken the lock has no state yet. */
    int64_t deadline_ns = clock_now_ns() + NS_PER_SECOND;
    while (!capture_request_stop(path, error)) {
        if (clock_now_ns() > deadline_ns)
            return false;
        poll(NULL, 0, CHECK_EVERY_MS);
    }
    deadline_ns = clock_now_ns() + PATIENCE_MS * NS_PER_MS;
    while (capture_condition(path) == CAPTURE_LIVE) {
        if (clock_now_ns() > deadline_ns) {
            command_say("waiting for the recorder to save the rest");
            deadline_ns = INT64_MAX;
        }
        poll(NULL, 0, CHECK_EVERY_MS);
    }
    return true;
}

static bool stop_capture(const char *path, struct error *error) {
    if (access(path, R_OK) != 0)
        return error_from_errno(error, "%s", path);
    enum capture_condition condition = capture_condition(path);
    if (condition == CAPTURE_FINISHED) {
        command_say("%s is not being recorded: it has already ended", path);
        return true;
    }
    if (condition == CAPTURE_LIVE && !stop_live(path, error))
        return false;
    bool is_abandoned = capture_condition(path) == CAPTURE_ABANDONED;
    if (is_abandoned && !recorder_recover(path, (struct recorder_listener){say}, error))
        return false;
    if (access(path, F_OK) != 0)
        command_say("nothing had been recorded in %s, so it was removed", path);
    else
        command_say("%s %s", is_abandoned ? "recovered" : "stopped and saved", path);
    return true;
}

static enum exit_status run_stop(const struct command *command, int argc, char **argv) {
    struct arguments arguments;
    if (!command_parse(command, argc, argv, NULL, &arguments))
        return STATUS_USAGE;
    struct error error;
    enum exit_status status = STATUS_DONE;
    if (arguments.operands.count != 1 || arguments.launch)
        status = command_misused(command, "give the file of one capture");
    else if (!stop_capture(arguments.operands.items[0], &error))
        status = command_fail(&error);
    vector_free(&arguments.operands);
    return status;
}

const struct command stop_command = {
    .name = "stop",
    .synopsis = "FILE",
    .summary = "End a running capture, or recover one whose recorder was killed.\n"
               "It returns once the file is whole. A program that the capture launched ends too.",
    .run = run_stop,
};
