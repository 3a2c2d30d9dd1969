/* Builds the lanes of one track from begins and ends that come in order of time. Every step can be
 * taken back, at the cost of one byte for most, which is how a late event finds its place. */
#pragma once

#include "readers/perfetto/event.h"

enum {
    NESTING_DEEPEST = 1 << 16
};

struct nesting {
    track_id track;
    uint32_t depth;
    VECTOR(uint8_t) steps;
    event_list kept; /* of the steps that the lanes alone cannot give back */
};

/* Events that made no slice, over all tracks. */
struct nesting_faults {
    int64_t unmatched_ends, too_deep;
};

void nesting_apply(struct nesting *nesting, struct profile *profile, struct nesting_faults *faults,
                   const struct event *event);
/* Takes back the last step, of which there must be one. The event's cookie is not restored. */
struct event nesting_undo(struct nesting *nesting, struct profile *profile,
                          struct nesting_faults *faults);
void nesting_free(struct nesting *nesting);
