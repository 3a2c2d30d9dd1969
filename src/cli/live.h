/* A capture that is started to be looked at. */
#pragma once

#include "cli/reading.h"
#include "ui/ui.h"

/* What is left to do and to say once the screen has closed. Zeroed is empty. */
struct live {
    struct capture_launch *launch;
    vector_text earlier_paths; /* of captures that were retried */
    bool is_detached, has_failed;
    struct error error;
};

/* Captures and browses until the user leaves, and again each time that they retry. */
void live_show(struct live *live, struct ui *ui, struct reading *reading,
               struct capture_options *options);
/* Whether the capture failed with nothing recorded, in which case `live` can be shown again. */
bool live_discard_failed_start(struct live *live);
/* Ends the capture unless it was detached, says where it is, and releases `live`. */
enum exit_status live_finish(struct live *live);

/* With no terminal: records to the end or to Ctrl-C, and prints the flame graph. */
enum exit_status live_print(struct reading *reading, const struct capture_options *options);
/* Says that a capture goes on, and how to get back to it. */
void live_say_running(const char *path);
