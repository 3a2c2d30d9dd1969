/* A sample's call stack: from its call chain, its branch stack or its copy of the stack. */
#pragma once

#include "readers/perf/session_state.h"

/* Counts a stack that lacks callers among the session's troubles. */
callsite_id chain_callsite(struct perf_session *session, const struct perf_event_attr *attr,
                           const struct sample_record *sample, thread_id thread);
