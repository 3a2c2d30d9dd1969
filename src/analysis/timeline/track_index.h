/* Summaries of a track, which answer for any span of time without visiting its events. Each is
 * built when its track is first drawn, and then extended. Zeroed is empty. */
#pragma once

#include "model/timeline.h"

enum {
    INDEX_LEVELS = 4
};

struct state_times {
    int64_t ns[STATE_COUNT];
};

struct track_index {
    VECTOR(struct state_times) states_before; /* each block of changes */
    VECTOR(double) highest[INDEX_LEVELS]; /* of whole blocks of values, of blocks of those, ... */
};

void track_index_free(struct track_index *index);

/* The time in each state from the track's start to `time_ns`. A CPU is running unless it is idle.
 */
struct state_times track_index_states(struct track_index *index, const struct track *track,
                                      int64_t time_ns);

/* The highest of a counter's values from `first` up to `end`, which must be above it. */
double track_index_highest(struct track_index *index, const struct track *track, size_t first,
                           size_t end);
