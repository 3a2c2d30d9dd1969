/* The feature sections that simpleperf adds. Each marks its cursor failed if it cannot be read. */
#pragma once

#include "readers/perf/session_state.h"

/* The symbols that samples hit: up to Android 12, and from 13 on. */
void simpleperf_read_files(struct perf_session *session, struct cursor *section);
void simpleperf_read_file_messages(struct perf_session *session, struct cursor *section);
void simpleperf_read_meta_info(struct perf_session *session, struct cursor *section);
