/* The recorder: runs a capture's backends and appends what they give to one file. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct capture_options;

/* What a viewer writes to the control descriptor. Its end without any stops the capture. */
enum recorder_control {
    CONTROL_STOP = 's',
    CONTROL_DETACH = 'd',
    CONTROL_HANG_UP = 'h', /* the viewer's terminal has gone */
};

/* What starts each message on the standard error of `stacktop record`. */
#define RECORDER_PREFIX "stacktop: "

/* Hears each line that the user should see, on any thread but one at a time. */
struct recorder_listener {
    void (*say)(void *owner, const char *message);
    void *owner;
    const char *start_message; /* said once the capture records; may be NULL */
};

struct recorder_setup {
    const struct capture_options *options;
    const char *path;           /* "-" is standard output */
    int control_fd;             /* -1 when there is no viewer */
    const char *program_output; /* a file for a launched program's output; NULL passes it on */
    struct recorder_listener listener;
};

/* Records to the end. It takes over the process's signals, so it is the main job of a process that
 * has no other threads. `has_data` says whether there is a capture to open, also after a failure.
 */
bool recorder_run(const struct recorder_setup *setup, bool *has_data, struct error *error);

/* Finishes a CAPTURE_ABANDONED capture: cuts it to whole packets, has its backend fetch the rest
 * and clean up, and removes its state. It may wait for a device. The listener may be zeroed. */
bool recorder_recover(const char *path, struct recorder_listener listener, struct error *error);
