/* What the recorder's own files share. Backends see only backend.h. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "capture/backend.h"
#include "capture/local/target.h"
#include "capture/options.h"
#include "capture/output.h"
#include "capture/recorder.h"
#include "device/cancel.h"

struct recorder {
    const struct capture_options *options;
    struct recorder_listener listener;
    pthread_mutex_t listener_lock; /* its own, so that a stalled terminal holds up no write */
    struct cancel *stop;
    atomic_bool should_end_program;
    _Atomic int64_t recording_since_ns; /* 0 before that */
    int program_output_fd;
    struct local_target target;
    char *cpu_refusal;
    bool is_cpu_taken_over;

    pthread_mutex_t lock; /* guards the rest */
    struct capture_output output;
    struct capture_state state;
    uint64_t own_bytes; /* those in the file that came from no stream */
    bool has_stream;
    vector_text former_devices; /* which callers of recorder_device() may still hold */
    uint32_t writer_count;
    bool has_failed, is_unwritable;
    struct error error;
};

/* Takes over the output and the state. */
void recorder_init(struct recorder *recorder, struct capture_output output,
                   struct capture_state state, struct recorder_listener listener);
/* Writes the state. A failure is the capture's. */
bool recorder_save_state(struct recorder *recorder);
/* Stops the capture. The first failure is the one that is reported. */
void recorder_fail(struct recorder *recorder, const struct error *error);
/* Closes the file and frees the rest. Returns false, with the cause, if the capture failed. */
bool recorder_finish(struct recorder *recorder, bool *has_data, struct error *error);

/* The backends in the order in which they are opened; NULL past the last. */
const struct backend *recorder_backend_at(size_t index);
