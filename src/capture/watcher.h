/* The recorder's thread that decides when a capture ends: by a signal, its viewer, its duration or
 * the end of its target. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

struct recorder;

enum stop_cause {
    STOP_NONE, /* or a backend ended it */
    STOP_ASKED,
    STOP_KEYBOARD, /* Ctrl-C, which reached a launched program too */
    STOP_DURATION,
    STOP_HANG_UP,
    STOP_VIEWER_GONE,
    STOP_TARGET_ENDED,
};

struct watcher {
    struct recorder *recorder;
    sigset_t original_mask;
    int signal_fd, control_fd;
    bool is_detached;
    struct cancel *done;
    pthread_t thread;
    atomic_bool has_target; /* set once the recorder's target no longer changes */
    _Atomic enum stop_cause cause;
    int64_t stopping_since_ns;
};

/* Blocks the signals that it takes, so it must be the process's first new thread. They stay blocked
 * afterwards, so that a late one cannot cut the last messages short. */
bool watcher_start(struct watcher *watcher, struct recorder *recorder, int control_fd,
                   struct error *error);
void watcher_finish(struct watcher *watcher);
