/* What --gprof does the same on this machine and on a phone. */
#pragma once

#include "capture/options.h"

/* For CPUPROFILE_FREQUENCY, which android-ndk-profiler reads. glibc always samples at 100 Hz. */
static inline int64_t gprof_frequency_hz(const struct capture_options *options) {
    return options->frequency_hz ? options->frequency_hz : 100;
}

/* Explains why a program left no gmon.out, and returns false. */
bool gprof_refuse_missing(const char *program, struct error *error);
/* The same for one that has yet to end, and whose gmon.out a recovery will fetch. */
bool gprof_refuse_running(const char *program, struct error *error);
