/* The slices, counters and log lines that programs write with Perfetto's SDK, or as Chrome does. */
#pragma once

#include "readers/perfetto/clocks.h"
#include "readers/perfetto/descriptors.h"
#include "readers/perfetto/undecoded.h"

struct track_events {
    struct profile *profile;
    struct tracks *tracks;
    struct descriptors *descriptors;
    struct clocks *clocks;
    struct undecoded *undecoded;
    struct map legacy_streams; /* by the cookie of an asynchronous event, the id of its stream */
    struct buffer categories, lines; /* of the event that is being read */
};

void track_events_read(struct track_events *reader, struct sequence *sequence, int64_t time_ns,
                       const Trace__TrackEvent *message);
void track_events_free(struct track_events *reader);
