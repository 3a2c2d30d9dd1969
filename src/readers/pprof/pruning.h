/* A pprof profile's drop_frames and keep_frames. A function whose name matches the first pattern
 * and not the second is cut from stacks along with all that it calls, so its caller takes the
 * weight. */
#pragma once

#include "base/pattern.h"
#include "model/health.h"

/* Zeroed drops nothing. */
struct pruning {
    struct pattern *drop, *keep;
};

/* An empty pattern is none. One that does not compile is a finding, and nothing is dropped. */
struct pruning pruning_open(const char *drop, const char *keep, findings *health);
/* pprof takes a linker's name without its templates, and a writer's own spelling with them. */
bool pruning_drops(struct pruning *pruning, const char *name, bool is_linker_name);
/* A pattern that ran away is a finding. */
void pruning_close(struct pruning *pruning, findings *health);
