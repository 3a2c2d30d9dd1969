/* The findings of this reader whose words are always the same. */
#pragma once

#include "model/profile.h"

enum problem {
    PROBLEM_TRUNCATED,
    PROBLEM_DAMAGED_FRAMING,
    PROBLEM_MALFORMED_PACKET,
    PROBLEM_BAD_COMPRESSION,
    PROBLEM_OTHER_MACHINE,
    PROBLEM_SEQUENCE_GAP,
    PROBLEM_STATE_MISSING,
    PROBLEM_BUFFER_OVERWRITTEN,
    PROBLEM_BUFFER_FULL,
    PROBLEM_BUFFER_DAMAGED,
    PROBLEM_FLUSH_FAILED,
    PROBLEM_UNKNOWN_CLOCK,
    PROBLEM_INVALID_CALLSTACK,
    PROBLEM_PARTIAL_STACK,
    PROBLEM_SAMPLE_UNREAD,
    PROBLEM_SAMPLE_QUEUE_FULL,
    PROBLEM_PROFILER_GUARDRAIL,
    PROBLEM_HEAP_PACKET_GAP,
    PROBLEM_HEAP_UNFINISHED,
    PROBLEM_HEAP_BROKEN_STACK,
    PROBLEM_HEAP_NO_FREES,
    PROBLEM_FTRACE_GAP,
    PROBLEM_FTRACE_OVERRUN,
    PROBLEM_MALFORMED_EVENT,
    PROBLEM_UNKNOWN_MARK,
    PROBLEM_UNKNOWN_NAME,
    PROBLEM_UNDESCRIBED_COUNTER,
    PROBLEM_LOG_UNREAD,
};

void problems_add(struct profile *profile, enum problem problem, int64_t count);
/* `what` completes "The trace holds ...". */
void problems_add_not_decoded(struct profile *profile, const char *what, int64_t count);
/* For a running total that the trace restates: counts its rise since `*counted`. */
void problems_raise(struct profile *profile, enum problem problem, uint64_t total,
                    uint64_t *counted);
