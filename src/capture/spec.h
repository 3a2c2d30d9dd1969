/* Capture specs: AIBench's `profile` value, its "profiler" block, or a whole benchmark config. */
#pragma once

#include "capture/options.h"

/* `source` is JSON, or the path of a file of it. Options that are already given are kept. */
bool spec_load(const char *source, struct capture_options *options, struct error *error);
/* The same for JSON alone. `origin` names it in an error. */
bool spec_parse(const char *text, const char *origin, struct capture_options *options,
                struct error *error);

/* A spec that gives these options again, but for the target, the device and the output. The caller
 * frees it. */
char *spec_format(const struct capture_options *options);
bool spec_save(const struct capture_options *options, const char *path, struct error *error);
