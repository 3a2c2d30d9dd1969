/* Android's log and its frame timeline. */
#pragma once

#include "readers/perfetto/clocks.h"
#include "readers/perfetto/threads.h"

struct android {
    struct threads *threads;
    struct clocks *clocks;
    uint64_t unread_log_count;
    struct map expected_frames; /* by a hash of process and token */
    struct map open_frames;     /* by cookie, the id of its stream */
};

void android_read_log(struct android *android, const Trace__AndroidLog *log);
void android_read_frame(struct android *android, int64_t time_ns,
                        const Trace__FrameTimeline *frame);
void android_free(struct android *android);
