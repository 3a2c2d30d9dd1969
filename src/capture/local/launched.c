#include "capture/local/launched.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/local/proc.h"

enum {
    GRACE_MS = 2000,
    CHECK_EVERY_MS = 5,
    STATUS_NOT_RUN = 127,
};

static bool is_runnable(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && access(path, X_OK) == 0;
}

static char *search_path(const char *name) {
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/usr/bin:/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = memory_format("%.*s/%s", MAX(length, 1), length ? folder : ".", name);
        if (is_runnable(path))
            return path;
        free(path);
        folder += length;
        if (!*folder)
            return NULL;
    }
}

bool launched_find(struct launched *program, char *const *words, struct error *error) {
    const char *name = words[0];
    bool is_path = strchr(name, '/');
    if (is_path && !is_runnable(name))
        return error_from_errno(error, "cannot run %s", name);
    program->path = is_path ? memory_text(name) : search_path(name);
    if (!program->path && is_runnable(name))
        return error_set(error, "cannot run %s: it is not on PATH. Write ./%s for the one here.",
                         name, name);
    if (!program->path)
        return error_set(error, "cannot run %s: not found on PATH", name);
    program->words = words;
    for (char **variable = environ; *variable; variable++)
        vector_push(&program->environment, memory_text(*variable));
    return true;
}

void launched_set_environment(struct launched *program, const char *name, const char *value) {
    char *setting = memory_format("%s=%s", name, value);
    vector_each (variable, &program->environment) {
        if (strncmp(*variable, setting, strlen(name) + 1) == 0) {
            free(*variable);
            *variable = setting;
            return;
        }
    }
    vector_push(&program->environment, setting);
}

/* The recorder has threads, so the child may not allocate. */
static _Noreturn void run_child(const struct launched *program, struct launched_setup setup,
                                int gate_fd) {
    char go;
    if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) != 1)
        _exit(STATUS_NOT_RUN);
    dup2(setup.output_fd, STDOUT_FILENO);
    dup2(setup.errors_fd, STDERR_FILENO);
    sigprocmask(SIG_SETMASK, setup.signal_mask, NULL);
    /* Unlike execve(), this runs a script that has no #! line, as a shell would. */
    execvpe(program->path, program->words, program->environment.items);
    int cause = errno;
    file_write_all(gate_fd, &cause, sizeof cause);
    _exit(STATUS_NOT_RUN);
}

bool launched_fork(struct launched *program, struct launched_setup setup, struct error *error) {
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return error_from_errno(error, "cannot start %s", program->words[0]);
    vector_push(&program->environment, NULL);
    pid_t pid = fork();
    if (pid == 0) {
        close(gate[0]);
        run_child(program, setup, gate[1]);
    }
    if (pid < 0) {
        error_from_errno(error, "cannot start %s", program->words[0]);
        close(gate[0]);
    }
    close(gate[1]);
    program->pid = MAX(pid, 0);
    program->gate_fd = gate[0];
    program->is_held = pid > 0;
    return pid > 0;
}

bool launched_release(struct launched *program, struct error *error) {
    int cause = 0;
    if (send(program->gate_fd, "", 1, MSG_NOSIGNAL) != 1)
        cause = ESRCH;
    else if (TEMP_FAILURE_RETRY(read(program->gate_fd, &cause, sizeof cause)) <= 0)
        cause = 0;
    if (!cause) {
        close(program->gate_fd);
        program->is_held = false;
        return true;
    }
    if (cause == ENOENT)
        return error_set(error, "cannot run %s: its interpreter or dynamic loader is missing",
                         program->words[0]);
    return error_set(error, "cannot run %s: %s", program->words[0], strerror(cause));
}

bool launched_wait(struct launched *program, int timeout_ms, int *status) {
    int64_t deadline_ns = clock_now_ns() + timeout_ms * NS_PER_MS;
    while (waitpid(program->pid, status, WNOHANG) != program->pid) {
        if (clock_now_ns() >= deadline_ns)
            return false;
        poll(NULL, 0, CHECK_EVERY_MS);
    }
    program->pid = 0;
    return true;
}

/* Returns how many of the family still run, and forgets the rest, whose pids may be reused. */
static size_t signal_family(vector_pid *family, int signal_number) {
    size_t kept = 0;
    struct proc_status status;
    vector_each (pid, family)
        if (proc_read_status(*pid, &status) && kill(*pid, signal_number) == 0)
            family->items[kept++] = *pid;
    return family->count = kept;
}

void launched_end(struct launched *program) {
    vector_pid family = {0};
    vector_push(&family, program->pid);
    proc_add_descendants(&family);
    signal_family(&family, SIGTERM);
    signal_family(&family, SIGCONT);
    int64_t deadline_ns = clock_now_ns() + GRACE_MS * NS_PER_MS;
    while (signal_family(&family, 0) && clock_now_ns() < deadline_ns)
        poll(NULL, 0, CHECK_EVERY_MS);
    if (family.count)
        proc_add_descendants(&family);
    signal_family(&family, SIGKILL);
    vector_free(&family);
}

void launched_free(struct launched *program) {
    if (program->is_held) {
        shutdown(program->gate_fd, SHUT_RDWR);
        close(program->gate_fd);
        TEMP_FAILURE_RETRY(waitpid(program->pid, NULL, 0));
    }
    vector_free_texts(&program->environment);
    free(program->path);
    *program = (struct launched){0};
}
