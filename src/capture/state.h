/* What a recorder says of itself in FILE.state. It holds a lock on FILE while it runs and removes
 * the state at a clean end, so a held lock means live, and a state with no lock means recover. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

enum capture_phase {
    PHASE_STARTING,
    PHASE_RECORDING,
    PHASE_RECONNECTING,
    PHASE_STOPPING,
    PHASE_ENDED,
};

struct capture_note {
    char *key, *value;
};

/* Zeroed is empty. The texts of one that was read are never NULL. */
struct capture_state {
    pid_t pid;
    enum capture_phase phase;
    char *reason, *device;
    int64_t started_unix_ns; /* 0 before PHASE_RECORDING */
    /* When the file is `file_size` long, it holds `stream_size` bytes of a device's trace, and
     * whatever follows is the device's too. */
    uint64_t file_size, stream_size;
    VECTOR(struct capture_note) notes;
};

enum capture_condition {
    CAPTURE_FINISHED, /* or no capture at all */
    CAPTURE_LIVE,
    CAPTURE_ABANDONED, /* its recorder was killed, or could not clean up: see recorder_recover() */
};

/* Every `path` here is the capture's own. */
enum capture_condition capture_condition(const char *path);

bool capture_state_read(const char *path, struct capture_state *state, struct error *error);
bool capture_state_write(const char *path, const struct capture_state *state, struct error *error);
void capture_state_remove(const char *path);
void capture_state_free(struct capture_state *state);

/* NULL when there is none. */
const char *capture_state_note(const struct capture_state *state, const char *key);
/* A NULL value removes the note. */
void capture_state_set_note(struct capture_state *state, const char *key, const char *value);

const char *capture_phase_name(enum capture_phase phase);

/* Asks the recorder of a live capture to stop, and does not wait for it. */
bool capture_request_stop(const char *path, struct error *error);
