/* What a recorder must know of the trace that it copies: whether it has begun, and has data. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"

/* Zeroed is at the start of a packet. */
struct trace_watch {
    bool has_tracing_started, have_sources_started;
    bool has_heap_samples, has_cpu_samples;
    bool has_heap_overrun, was_heap_rejected;
    bool has_clock_offset;
    int64_t clock_offset_ns; /* boot time less monotonic time, in the latest snapshot */

    struct buffer partial;
    struct arena arena;
};

/* The bytes may be cut anywhere. */
void trace_watch_feed(struct trace_watch *watch, const uint8_t *bytes, size_t size);
void trace_watch_free(struct trace_watch *watch);
