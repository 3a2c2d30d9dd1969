/* The slices and counters that Android programs write to trace_marker as text. */
#pragma once

#include "readers/perfetto/threads.h"

/* False when the text is no atrace mark. */
bool atrace_read(struct threads *threads, thread_id writer, int64_t time_ns, const char *text);
