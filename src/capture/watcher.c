#include "capture/watcher.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/thread.h"
#include "capture/recorder_parts.h"

enum {
    CHECK_EVERY_MS = 100,
    /* A second Ctrl-C sooner than this is a key that bounced. */
    PATIENCE_MS = 2000,
};

static void stop(struct watcher *watcher, enum stop_cause cause) {
    struct recorder *recorder = watcher->recorder;
    if (recorder_is_stopping(recorder))
        return;
    watcher->cause = cause;
    recorder->should_end_program =
        cause == STOP_ASKED || cause == STOP_KEYBOARD || cause == STOP_DURATION;
    recorder_request_stop(recorder);
}

static void take_signal(struct watcher *watcher) {
    struct signalfd_siginfo received;
    if (read(watcher->signal_fd, &received, sizeof received) != sizeof received)
        return;
    bool has_waited = watcher->stopping_since_ns &&
                      clock_now_ns() - watcher->stopping_since_ns > PATIENCE_MS * NS_PER_MS;
    if (received.ssi_signo == SIGINT && has_waited) {
        /* The file is whole, and its state lets `stacktop stop` finish the job. */
        signal(SIGINT, SIG_DFL);
        pthread_sigmask(SIG_SETMASK, &(sigset_t){0}, NULL);
        raise(SIGINT);
    } else if (received.ssi_signo == SIGINT && received.ssi_code == SI_KERNEL) {
        stop(watcher, STOP_KEYBOARD);
    } else if (received.ssi_signo == SIGINT || received.ssi_signo == SIGTERM) {
        stop(watcher, STOP_ASKED);
    } else if (received.ssi_signo == SIGHUP && !watcher->is_detached) {
        stop(watcher, STOP_HANG_UP);
    }
}

static void take_control(struct watcher *watcher) {
    char order;
    if (read(watcher->control_fd, &order, 1) != 1) {
        watcher->control_fd = -1;
        if (!watcher->is_detached)
            stop(watcher, STOP_VIEWER_GONE);
    } else if (order == CONTROL_DETACH) {
        watcher->is_detached = true;
    } else if (order == CONTROL_STOP) {
        stop(watcher, STOP_ASKED);
    } else if (order == CONTROL_HANG_UP && !watcher->is_detached) {
        stop(watcher, STOP_HANG_UP);
    }
}

static int64_t duration_deadline_ns(const struct recorder *recorder) {
    int64_t since_ns = recorder->recording_since_ns, duration_ns = recorder->options->duration_ns;
    return since_ns && duration_ns && !recorder_is_stopping(recorder)
               ? saturating_add(since_ns, duration_ns)
               : INT64_MAX;
}

static void *watch(void *argument) {
    struct watcher *watcher = argument;
    struct recorder *recorder = watcher->recorder;
    while (!cancel_is_triggered(watcher->done)) {
        struct pollfd waits[] = {
            {watcher->signal_fd, POLLIN},
            {watcher->control_fd, POLLIN},
            {cancel_fd(watcher->done), POLLIN},
        };
        int timeout_ms = clock_ms_until(duration_deadline_ns(recorder));
        poll(waits, COUNT_OF(waits), MIN(timeout_ms, CHECK_EVERY_MS));
        if (waits[0].revents)
            take_signal(watcher);
        if (waits[1].revents)
            take_control(watcher);
        if (watcher->has_target && local_target_has_ended(&recorder->target))
            stop(watcher, STOP_TARGET_ENDED);
        if (clock_now_ns() >= duration_deadline_ns(recorder))
            stop(watcher, STOP_DURATION);
        if (recorder_is_stopping(recorder) && !watcher->stopping_since_ns)
            watcher->stopping_since_ns = clock_now_ns();
    }
    return NULL;
}

static sigset_t choose_signals(void) {
    /* While SIGPIPE and SIGXFSZ are blocked, the write that would raise them fails instead. */
    static const int taken[] = {SIGINT, SIGTERM, SIGCHLD, SIGPIPE, SIGXFSZ};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaddset(&signals, taken[i]);
    /* Under nohup, a hang-up must go on being ignored. */
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) != 0 || hang_up.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

bool watcher_start(struct watcher *watcher, struct recorder *recorder, int control_fd,
                   struct error *error) {
    *watcher = (struct watcher){.recorder = recorder, .control_fd = control_fd};
    /* Where SIGCHLD is ignored, a program's exit status is thrown away. */
    signal(SIGCHLD, SIG_DFL);
    sigset_t signals = choose_signals();
    pthread_sigmask(SIG_BLOCK, &signals, &watcher->original_mask);
    watcher->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (watcher->signal_fd < 0)
        return error_from_errno(error, "cannot watch for signals");
    watcher->done = cancel_create();
    if (thread_start(&watcher->thread, watch, watcher, error))
        return true;
    cancel_free(watcher->done);
    close(watcher->signal_fd);
    return false;
}

void watcher_finish(struct watcher *watcher) {
    cancel_trigger(watcher->done);
    pthread_join(watcher->thread, NULL);
    cancel_free(watcher->done);
    close(watcher->signal_fd);
}
