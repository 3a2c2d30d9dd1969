/* The recorder of the file on show, whether or not this process started it. */
#pragma once

#include "ui/browser.h"

enum {
    RECORDING_POLL_MS = 250
};

void recording_update(struct browser *browser);
/* The gravest finding that other options would avoid, or NULL. With `options` it applies them. */
const struct finding *recording_find_retry(const struct browser *browser,
                                           struct capture_options *options, struct error *change);

extern const struct action_table recording_actions;
