/* Commands that are a child process: a shell on this machine, or the user's ssh client. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/private.h"

enum {
    READ_BYTES = 64 << 10,
    KEPT_ERROR_BYTES = 600,
    STATUS_NOT_FOUND = 127,
    STATUS_SSH_FAILED = 255,
};

#define EXIT_POLL_NS (2 * NS_PER_MS)

struct child {
    struct device_stream stream;
    const struct device *device;
    pid_t pid; /* 0 once it has been reaped */
    int output_fd, errors_fd;
    bool runs_stacktop;
    struct buffer last_errors; /* what ssh said explains its failure */
};

static bool has_exited(struct child *child) {
    int status = 0;
    if (child->pid && waitpid(child->pid, &status, WNOHANG) != 0) {
        child->pid = 0;
        child->stream.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return !child->pid;
}

/* Returns the number of bytes, and closes the pipe at its end. */
static size_t read_pipe(int *fd, struct buffer *out) {
    ssize_t count = TEMP_FAILURE_RETRY(read(*fd, buffer_reserve(out, READ_BYTES), READ_BYTES));
    if (count <= 0) {
        close(*fd);
        *fd = -1;
        return 0;
    }
    out->size += (size_t)count;
    return (size_t)count;
}

static size_t read_errors(struct child *child, struct buffer *errors) {
    size_t count = read_pipe(&child->errors_fd, errors);
    buffer_append(&child->last_errors, errors->bytes + errors->size - count, count);
    if (child->last_errors.size > KEPT_ERROR_BYTES)
        buffer_consume(&child->last_errors, child->last_errors.size - KEPT_ERROR_BYTES);
    return count;
}

static enum device_event judge_exit(struct child *child, struct error *error) {
    const struct device *device = child->device;
    int status = child->stream.status;
    if (device->kind != DEVICE_SSH)
        return DEVICE_ENDED;
    if (status == STATUS_SSH_FAILED)
        device_report_failure(device, &child->last_errors, status, error);
    else if (status == STATUS_NOT_FOUND && child->runs_stacktop)
        error_set(error,
                  "stacktop is not installed on %s. Install it there, in a folder on the PATH "
                  "that 'ssh %s printenv PATH' shows.",
                  device->address, device->address);
    else
        return DEVICE_ENDED;
    return DEVICE_BROKEN;
}

static enum device_event read_child(struct device_stream *stream, struct buffer *output,
                                    struct buffer *errors, int64_t deadline_ns,
                                    struct error *error) {
    struct child *child = (struct child *)stream;
    for (;;) {
        /* The error pipe may never end: a shared ssh connection inherits it. */
        bool is_ending = child->output_fd < 0, is_over = is_ending && has_exited(child);
        int64_t until_ns =
            is_ending ? MIN(deadline_ns, clock_now_ns() + EXIT_POLL_NS) : deadline_ns;
        struct pollfd fds[] = {{child->output_fd, POLLIN}, {child->errors_fd, POLLIN}};
        enum device_event event =
            channel_poll(&stream->channel, fds, COUNT_OF(fds), is_over ? 0 : until_ns, error);
        if (event == DEVICE_TIMEOUT && is_over)
            return judge_exit(child, error);
        if (event == DEVICE_BROKEN || (event == DEVICE_TIMEOUT && until_ns == deadline_ns))
            return event;
        size_t count = fds[0].revents ? read_pipe(&child->output_fd, output) : 0;
        count += fds[1].revents ? read_errors(child, errors) : 0;
        if (count)
            return DEVICE_DATA;
    }
}

static bool write_child(struct device_stream *stream, const void *bytes, size_t size,
                        struct error *error) {
    return channel_write(&stream->channel, bytes, size, error);
}

static bool end_child_input(struct device_stream *stream, struct error *error) {
    shutdown(stream->channel.fd, SHUT_WR);
    return true;
}

static void release_child(struct device_stream *stream) {
    struct child *child = (struct child *)stream;
    if (child->output_fd >= 0)
        close(child->output_fd);
    if (child->errors_fd >= 0)
        close(child->errors_fd);
    if (!has_exited(child))
        kill(child->pid, child->device->kind == DEVICE_SSH ? SIGTERM : SIGHUP);
    for (int64_t deadline_ns = clock_now_ns() + NS_PER_SECOND; !has_exited(child);) {
        if (clock_now_ns() > deadline_ns)
            kill(child->pid, SIGKILL);
        usleep(EXIT_POLL_NS / NS_PER_US);
    }
    buffer_free(&child->last_errors);
}

static const struct stream_operations child_operations = {read_child, write_child, end_child_input,
                                                          release_child};

/* Ctrl-C must leave the child alive, for its parent to end in good order. One that may ask for a
 * password has to stay on the terminal, so it has the terminal's signals blocked instead. */
static int spawn(pid_t *pid, const char *const *words, const int fds[3], bool keeps_terminal) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, fds[i], i);
    sigset_t all, blocked;
    sigfillset(&all);
    sigemptyset(&blocked);
    if (keeps_terminal) {
        sigaddset(&blocked, SIGINT);
        sigaddset(&blocked, SIGHUP);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                                              (keeps_terminal ? 0 : POSIX_SPAWN_SETSID));
    int cause = posix_spawnp(pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static int spawn_ssh(pid_t *pid, const struct device *device, const char *script,
                     const int fds[3]) {
    int seconds = (int)MAX(channel_patience_ns() / NS_PER_SECOND, 1);
    char *timeout = memory_format("-oConnectTimeout=%d", 2 * seconds);
    char *probes = memory_format("-oServerAliveInterval=%d", seconds);
    bool may_ask = device->options.may_use_terminal;
    const char *words[9] = {"ssh", "-T", timeout, probes};
    size_t count = 4;
    if (!may_ask)
        words[count++] = "-oBatchMode=yes";
    words[count++] = "--";
    words[count++] = device->address;
    words[count] = script;
    int cause = spawn(pid, words, fds, may_ask);
    free(timeout);
    free(probes);
    return cause;
}

struct device_stream *child_start(struct device *device, const char *script, struct error *error) {
    bool is_ssh = device->kind == DEVICE_SSH;
    /* Input is a socket, because a write to one can be kept from raising SIGPIPE. */
    int input[2] = {-1, -1}, output[2] = {-1, -1}, errors[2] = {-1, -1};
    bool has_pipes = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) == 0 &&
                     pipe2(output, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0;
    struct child *child = memory_zeroed(1, sizeof *child);
    *child = (struct child){.stream = {&child_operations, device_channel(device)},
                            .device = device,
                            .output_fd = output[0],
                            .errors_fd = errors[0],
                            .runs_stacktop = text_starts_with(script, "exec stacktop ")};
    child->stream.channel.fd = input[0];
    const int theirs[] = {input[1], output[1], errors[1]};
    int cause = !has_pipes ? errno
                : is_ssh   ? spawn_ssh(&child->pid, device, script, theirs)
                         : spawn(&child->pid, DEVICE_WORDS("/bin/sh", "-c", script), theirs, false);
    for (size_t i = 0; i < COUNT_OF(theirs) && theirs[i] >= 0; i++)
        close(theirs[i]);
    if (!cause)
        return &child->stream;
    error_set(error, "cannot run %s: %s%s", is_ssh ? "ssh" : "sh", strerror(cause),
              is_ssh && cause == ENOENT ? ". Install the OpenSSH client." : "");
    child->pid = 0;
    device_stream_close(&child->stream);
    return NULL;
}
