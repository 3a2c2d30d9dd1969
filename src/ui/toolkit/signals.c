#include "ui/toolkit/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_map.h"

static const struct {
    int number;
    bool is_fatal;
} caught[] = {
    {SIGINT},       {SIGTERM},      {SIGHUP},        {SIGWINCH},
    {SIGTSTP},      {SIGCONT},      {SIGSEGV, true}, {SIGBUS, true},
    {SIGFPE, true}, {SIGILL, true}, {SIGABRT, true}, {SIGQUIT, true},
};

/* All that a handler can reach. */
static struct {
    int pipe[2], terminal_fd;
    struct termios modes;
    char farewell[256];
    struct sigaction previous[NSIG];
} shared;

static void pass_on(int number, siginfo_t *details, void *context) {
    int saved = errno;
    file_write_all(shared.pipe[1], &(uint8_t){(uint8_t)number}, 1);
    errno = saved;
}

static void restore_terminal(void) {
    file_write_all(STDOUT_FILENO, shared.farewell, strlen(shared.farewell));
    tcsetattr(shared.terminal_fd, TCSANOW, &shared.modes);
}

static void die(int number, siginfo_t *details, void *context) {
    if (file_map_mend(details))
        return;
    restore_terminal();
    sigaction(number, &shared.previous[number], NULL);
    raise(number);
}

int signals_catch(int terminal_fd, struct error *error) {
    if (tcgetattr(terminal_fd, &shared.modes) != 0 ||
        pipe2(shared.pipe, O_CLOEXEC | O_NONBLOCK) != 0) {
        error_from_errno(error, "cannot set up the terminal");
        return -1;
    }
    shared.terminal_fd = terminal_fd;
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        struct sigaction action = {.sa_sigaction = caught[i].is_fatal ? die : pass_on,
                                   .sa_flags = SA_RESTART | SA_ONSTACK | SA_SIGINFO};
        sigaction(caught[i].number, &action, &shared.previous[caught[i].number]);
    }
    memory_on_exhaustion(restore_terminal);
    return shared.pipe[0];
}

void signals_set_farewell(const char *sequence) {
    snprintf(shared.farewell, sizeof shared.farewell, "%s", sequence);
}

void signals_suspend(void) {
    struct sigaction ours;
    sigaction(SIGTSTP, &shared.previous[SIGTSTP], &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}

void signals_release(void) {
    memory_on_exhaustion(NULL);
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i].number, &shared.previous[caught[i].number], NULL);
    close(shared.pipe[0]);
    close(shared.pipe[1]);
}
