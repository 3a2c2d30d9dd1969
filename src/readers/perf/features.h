/* The sections in which perf and simpleperf describe a recording: where it was made, its events,
 * build ids and symbols. */
#pragma once

#include "readers/perf/session_state.h"

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST_NAME = 3,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_PROCESSOR = 8,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS = 12,
    FEATURE_FOLDER = 24,
    FEATURE_FIRST_OF_SIMPLEPERF = 128,
    FEATURE_FILES = 128,
    FEATURE_META_INFO = 129,
    FEATURE_FILE_MESSAGES = 132,
    FEATURE_INITIAL_MAPPINGS = 134,
    FEATURE_COUNT = 256,
};

bool features_is_wanted(uint64_t feature);
/* Events must have been added. A section that cannot be read is a finding. */
void features_read(struct perf_session *session, uint64_t feature, struct cursor section);
/* Reads one record of the build id section, which a pipe also sends alone. */
bool features_read_build_id(struct perf_session *session, struct cursor *records);
