/* A recorder that runs as a process of its own, seen from the viewer that started it. It has its
 * own session, so the terminal's signals do not reach it. It stops and saves when its viewer goes,
 * unless it was detached. Nothing here waits for it but capture_launch_wait(). */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "capture/state.h"

struct capture_options;
struct capture_launch;

struct launch_status {
    enum capture_phase phase; /* PHASE_ENDED once the process has gone */
    bool has_file;            /* the file is this capture's by now, and can be followed */
    bool has_failed;          /* with PHASE_ENDED: the last of `messages` says why */
    const char *reason;       /* for the phase; may be empty */
    /* Every line that the recorder has said: findings, a program's exit status, an error. */
    const char *messages;
};

/* Records to the options' output, else to a fresh name in the data folder. Options that ask for it
 * detach at once. `is_watched` says that the capture will be shown live. */
struct capture_launch *capture_launch_start(const struct capture_options *options, bool is_watched,
                                            struct error *error);
/* Cheap enough for every refresh. The texts are valid until the next call. */
struct launch_status capture_launch_poll(struct capture_launch *launch);
/* The same, once the recorder has reached `phase` or a later one. */
struct launch_status capture_launch_wait(struct capture_launch *launch, enum capture_phase phase);

const char *capture_launch_path(const struct capture_launch *launch);
/* Ends the capture, and a program that it launched. Poll until PHASE_ENDED. */
void capture_launch_stop(struct capture_launch *launch);
/* Ends the capture with a finding that says why, and leaves its program running. */
void capture_launch_hang_up(struct capture_launch *launch);
void capture_launch_detach(struct capture_launch *launch);
/* A recorder that still runs takes this as its viewer going. */
void capture_launch_free(struct capture_launch *launch);

/* The command, ending in NULL, for a recorder that takes its orders from standard input.
 * `program_output` may be NULL. */
vector_text capture_launch_arguments(const struct capture_options *options, const char *program,
                                     const char *path, const char *program_output);

/* The file beside a capture that holds its launched program's output, as the program wrote it. It
 * may not exist. The caller frees the result. */
char *capture_output_path(const char *capture_path);
