/* A program that the recorder launches. It waits at a gate between fork and exec, so that backends
 * can attach before its first instruction. If the recorder dies first, it never runs. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

/* Zeroed is no program. */
struct launched {
    char *const *words;
    char *path;
    vector_text environment;
    pid_t pid;   /* 0 until it is forked, and once it has been waited for */
    int gate_fd; /* valid while `is_held` */
    bool is_held;
};

/* Finds the file on PATH. `words` must outlive the program. */
bool launched_find(struct launched *program, char *const *words, struct error *error);
void launched_set_environment(struct launched *program, const char *name, const char *value);

struct launched_setup {
    int output_fd, errors_fd;
    const sigset_t *signal_mask;
};

bool launched_fork(struct launched *program, struct launched_setup setup, struct error *error);
/* Opens the gate, and returns once exec has succeeded or failed. */
bool launched_release(struct launched *program, struct error *error);

/* Fills in the status that wait() gives, unless the program still runs after the timeout. */
bool launched_wait(struct launched *program, int timeout_ms, int *status);
/* Asks the program and its descendants to end, and kills those that do not. */
void launched_end(struct launched *program);
/* A program that is still held never runs. One that runs is left alone. */
void launched_free(struct launched *program);
