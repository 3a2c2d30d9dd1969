/* Names for new captures, and the list of those that this user made lately. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"
#include "capture/state.h"

struct capture_options;

struct recent_capture {
    char *path;
    int64_t modified_unix_ns, size_bytes;
    enum capture_condition condition;
};

typedef VECTOR(struct recent_capture) recent_captures;

/* Makes an empty file in the data folder, named after the target and the time. The caller frees
 * the path. */
char *recent_create_file(const struct capture_options *options, struct error *error);
/* Adds a capture to the list, wherever it is. The list is a convenience, so this cannot fail. */
void recent_remember(const char *path);
/* Those that still exist, the newest first. */
recent_captures recent_list(void);
void recent_free(recent_captures *captures);
