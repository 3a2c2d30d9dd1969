/* The processes on this machine that a capture is about. */
#pragma once

#include "capture/local/launched.h"
#include "capture/local/proc.h"

struct capture_options;

/* Zeroed is none. */
struct local_target {
    struct launched program; /* when it is launched */
    vector_pid pids;
    vector_i64 start_ticks; /* of each pid */
};

/* Finds the running processes, or the file to launch, which changes nothing. */
bool local_target_find(struct local_target *target, const struct capture_options *options,
                       struct error *error);
/* Forks the program, if there is one, and holds it at its gate. */
bool local_target_fork(struct local_target *target, struct launched_setup setup,
                       struct error *error);
/* Whether it had processes, and all of them have ended. */
bool local_target_has_ended(const struct local_target *target);
/* "demo (412)", for the caller to free. */
char *local_target_describe(const struct local_target *target,
                            const struct capture_options *options);
void local_target_free(struct local_target *target);
