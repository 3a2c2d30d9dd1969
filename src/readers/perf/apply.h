/* What each of the kernel's records does to a profile, once its turn has come. */
#pragma once

#include "readers/perf/session_state.h"

/* The event that a record belongs to. The session must have one. */
size_t apply_find_event(const struct perf_session *session, const uint8_t *record);
/* `context` is the session. */
void apply_record(void *context, const uint8_t *record);
