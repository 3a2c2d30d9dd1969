/* The frame that an address of an image stands for, with the name that the recording gives it. */
#pragma once

#include "readers/perf/images_state.h"

/* Returns 0 for an address that is not code. */
frame_id frames_in_image(struct images *images, int64_t pid, const struct placement *placement,
                         uint64_t address);
/* `placement` is a kernel module's, or NULL. */
frame_id frames_in_kernel(struct images *images, const struct placement *placement,
                          uint64_t address);
/* The name in simpleperf's copy of a process's perf-PID.map, or NULL. */
const char *frames_recorded_jit_name(struct images *images, int64_t pid, uint64_t address);
/* A frame that is known by its name alone. */
frame_id frames_named(struct images *images, const char *module_path, const char *name);
/* The one frame for all addresses at which nothing is mapped. */
frame_id frames_unknown(struct images *images);
/* In a module of the process's own, so that a name can follow by address. */
frame_id frames_unnamed_jit(struct images *images, int64_t pid, uint64_t address);
