/* The code that a running process has loaded, and whether a thread that is held still can be made
 * to load more. It exists on x86-64 only. */
#pragma once

#include "capture/agent/tracee.h"

struct survey;

/* Fails when the process does not use glibc as a shared library. */
struct survey *survey_create(pid_t pid, struct error *error);
void survey_free(struct survey *survey);

/* The run-time address of a function of the C library; 0 when it has none of this name. */
uint64_t survey_find_function(const struct survey *survey, const char *name);

enum survey_verdict {
    THREAD_IS_SAFE,      /* its whole stack shows that it holds no allocator or loader lock */
    THREAD_IS_UNSAFE,    /* or may be */
    THREAD_IS_IN_LOADER, /* so another thread that loads a library would have to wait for it */
};

enum survey_verdict survey_judge(struct survey *survey, const struct tracee *tracee);
