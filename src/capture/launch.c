#include "capture/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/paths.h"
#include "base/text.h"
#include "capture/options.h"
#include "capture/recent.h"
#include "capture/recorder.h"

enum {
    CHECK_EVERY_MS = 10,
    MOST_MESSAGE_BYTES = 64 << 10,
};

struct capture_launch {
    char *path;
    pid_t pid; /* 0 once it has ended */
    /* The recorder's standard input and error: orders go out, and its messages come back. */
    int socket;
    struct buffer received, messages;
    struct capture_state state;
    struct launch_status status;
};

char *capture_output_path(const char *capture_path) {
    return memory_format("%s.log", capture_path);
}

vector_text capture_launch_arguments(const struct capture_options *options, const char *program,
                                     const char *path, const char *program_output) {
    struct capture_options given;
    capture_options_copy(&given, options);
    given.detach = false;
    free(given.output);
    given.output = memory_text(path);
    const char *head[] = {program, "record", "--controlled", "--program-output", program_output};
    vector_text arguments = {0};
    for (size_t i = 0; i < COUNT_OF(head) - (program_output ? 0 : 2); i++)
        vector_push(&arguments, memory_text(head[i]));
    capture_options_to_arguments(&given, &arguments);
    capture_options_free(&given);
    vector_push(&arguments, NULL);
    return arguments;
}

static bool spawn(struct capture_launch *launch, char *const *arguments, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(error, "cannot start the recorder");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int cause = posix_spawn(&launch->pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    launch->socket = ends[0];
    return !cause || error_set(error, "cannot start %s: %s", arguments[0], strerror(cause));
}

struct capture_launch *capture_launch_start(const struct capture_options *options, bool is_watched,
                                            struct error *error) {
    if (options->output && strcmp(options->output, "-") == 0) {
        error_set(error, "a capture that is browsed needs a file: -o - is for 'stacktop record'");
        return NULL;
    }
    char *path =
        options->output ? memory_text(options->output) : recent_create_file(options, error);
    if (!path)
        return NULL;
    struct capture_launch *launch = memory_zeroed(1, sizeof *launch);
    *launch = (struct capture_launch){.path = path, .socket = -1};
    struct capture_options watched = *options;
    watched.live |= is_watched;
    char *program = paths_program(), *program_output = capture_output_path(path);
    vector_text arguments = capture_launch_arguments(&watched, program, path, program_output);
    bool has_started = spawn(launch, arguments.items, error);
    vector_free_texts(&arguments);
    free(program_output);
    free(program);
    if (!has_started) {
        if (!options->output)
            unlink(path);
        launch->pid = 0;
        capture_launch_free(launch);
        return NULL;
    }
    if (options->detach)
        capture_launch_detach(launch);
    return launch;
}

/* Keeps whole lines, less the program's name that starts each message. */
static void receive_messages(struct capture_launch *launch) {
    struct buffer *received = &launch->received, *messages = &launch->messages;
    for (ssize_t count; (count = recv(launch->socket, buffer_reserve(received, BUFSIZ), BUFSIZ,
                                      MSG_DONTWAIT)) > 0;)
        received->size += (size_t)count;
    for (const char *line, *end; (end = strchr(line = buffer_text(received), '\n'));) {
        const char *text =
            text_starts_with(line, RECORDER_PREFIX) ? line + strlen(RECORDER_PREFIX) : line;
        if (messages->size)
            buffer_append_byte(messages, '\n');
        buffer_append(messages, text, (size_t)(end - text));
        buffer_consume(received, (size_t)(end - line) + 1);
    }
    if (messages->size > MOST_MESSAGE_BYTES)
        buffer_consume(messages, messages->size - MOST_MESSAGE_BYTES / 2);
}

static void note_end(struct capture_launch *launch, int status) {
    launch->pid = 0;
    receive_messages(launch);
    struct launch_status *now = &launch->status;
    now->phase = PHASE_ENDED;
    now->has_failed = !WIFEXITED(status) || WEXITSTATUS(status) != 0;
    now->has_file |= !now->has_failed && access(launch->path, F_OK) == 0;
    if (WIFSIGNALED(status))
        buffer_format(&launch->messages,
                      "%sthe recorder was killed by signal %d (%s). What it had recorded is kept; "
                      "'stacktop stop %s' cleans up after it.",
                      launch->messages.size ? "\n" : "", WTERMSIG(status),
                      strsignal(WTERMSIG(status)), launch->path);
}

struct launch_status capture_launch_poll(struct capture_launch *launch) {
    capture_state_free(&launch->state);
    struct launch_status *now = &launch->status;
    now->reason = "";
    if (launch->pid && capture_state_read(launch->path, &launch->state, NULL) &&
        launch->state.pid == launch->pid) {
        now->phase = MIN(launch->state.phase, PHASE_STOPPING);
        now->reason = launch->state.reason;
        now->has_file |= launch->state.started_unix_ns != 0;
    }
    receive_messages(launch);
    int status = 0;
    if (launch->pid && waitpid(launch->pid, &status, WNOHANG) != 0)
        note_end(launch, status);
    now->messages = buffer_text(&launch->messages);
    return *now;
}

struct launch_status capture_launch_wait(struct capture_launch *launch, enum capture_phase phase) {
    while (capture_launch_poll(launch).phase < phase)
        poll(NULL, 0, CHECK_EVERY_MS);
    return launch->status;
}

const char *capture_launch_path(const struct capture_launch *launch) {
    return launch->path;
}

static void send_order(struct capture_launch *launch, enum recorder_control order) {
    send(launch->socket, &(char){(char)order}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void capture_launch_stop(struct capture_launch *launch) {
    send_order(launch, CONTROL_STOP);
}

void capture_launch_hang_up(struct capture_launch *launch) {
    send_order(launch, CONTROL_HANG_UP);
}

void capture_launch_detach(struct capture_launch *launch) {
    send_order(launch, CONTROL_DETACH);
}

void capture_launch_free(struct capture_launch *launch) {
    if (!launch)
        return;
    if (launch->socket >= 0)
        close(launch->socket);
    capture_state_free(&launch->state);
    buffer_free(&launch->received);
    buffer_free(&launch->messages);
    free(launch->path);
    free(launch);
}
