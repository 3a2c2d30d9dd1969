/* Slices that may overlap, such as asynchronous ones. While a cookie has a slice open it holds a
 * row, which is a track like the first; otherwise it takes the first free one. */
#pragma once

#include "base/buffer.h"
#include "readers/perfetto/nesting.h"

struct overlaps {
    VECTOR(struct nesting) rows; /* there is at least one */
    struct buffer is_held;       /* by row */
    struct map rows_by_cookie;   /* index + 1 */
    VECTOR(struct overlap_step) steps;
};

void overlaps_init(struct overlaps *overlaps, track_id first_track);
void overlaps_apply(struct overlaps *overlaps, struct profile *profile,
                    struct nesting_faults *faults, const struct event *event);
/* Takes back the last step, of which there must be one. */
struct event overlaps_undo(struct overlaps *overlaps, struct profile *profile,
                           struct nesting_faults *faults);
void overlaps_free(struct overlaps *overlaps);
