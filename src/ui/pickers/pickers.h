/* The front door: choose a device, then a process, then the options; or a capture to reopen. */
#pragma once

#include "capture/options.h"
#include "ui/toolkit/terminal.h"

enum picker_outcome {
    PICKER_QUIT,
    PICKER_OPEN_FILE,
    PICKER_START_CAPTURE,
};

/* Runs the pickers on an open terminal until the user has chosen.
 *
 * `options` comes in with what the command line gave. With a device it starts at the processes, and
 * with a target too at the options, so it can be passed back after a failed start, with the reason
 * as `message` (else NULL). For PICKER_START_CAPTURE it is finished and has a target, and the
 * device has been let go, so that a recorder can claim it. For PICKER_OPEN_FILE, `path` is set, and
 * the caller frees it. */
enum picker_outcome pickers_run(struct terminal *terminal, struct capture_options *options,
                                const char *message, char **path);
