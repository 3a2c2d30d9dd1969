/* The options of `simpleperf record`, and what to try when a phone refuses them. */
#pragma once

#include "base/buffer.h"
#include "capture/android/plan.h"

struct simpleperf_choice {
    const char *event;
    bool uses_frame_pointers, traces_off_cpu, excludes_kernel;
};

struct simpleperf_choice simpleperf_first_choice(const struct capture_options *options);
/* Changes the choice to get round the failure that `log` tells of. Returns what the user loses by
 * that, or NULL when there is nothing left to try. */
const char *simpleperf_next_choice(struct simpleperf_choice *choice, const char *log);
/* Appends shell words, each after a space, that say how to sample but not whom or where to. */
void simpleperf_append_options(struct buffer *out, const struct android_plan *plan,
                               const struct simpleperf_choice *choice);
