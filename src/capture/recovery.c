/* Finishing a capture whose recorder was killed. */
#include "capture/recorder_parts.h"

static void find_stream_position(struct recorder *recorder) {
    const struct capture_state *state = &recorder->state;
    uint64_t size = recorder->output.size;
    uint64_t stream_size = state->stream_size + (size - MIN(size, state->file_size));
    recorder->own_bytes = size - MIN(stream_size, size);
}

static void recover_backends(struct recorder *recorder) {
    const struct backend *backend;
    for (size_t i = 0; recorder->state.notes.count && (backend = recorder_backend_at(i)); i++) {
        struct error error;
        if (backend->recover && !backend->recover(recorder, &error))
            recorder_fail(recorder, &error);
    }
}

bool recorder_recover(const char *path, struct recorder_listener listener, struct error *error) {
    struct capture_output output;
    if (!output_reopen(&output, path, error))
        return false;
    struct capture_state state;
    if (!capture_state_read(path, &state, error)) {
        output.is_file = false;
        output_close(&output);
        return false;
    }
    struct recorder recorder;
    recorder_init(&recorder, output, state, listener);
    find_stream_position(&recorder);
    if (state.notes.count) {
        recorder.has_stream = true;
        recorder_set_phase(&recorder, PHASE_STOPPING, "recovering");
        recover_backends(&recorder);
    } else if (output.size) {
        recorder_add_finding(&recorder, "capture-interrupted", SEVERITY_LOSS, 1,
                             "The recorder was killed, so the capture lacks its last moments. "
                             "Everything before them is whole.");
    }
    bool has_data;
    return recorder_finish(&recorder, &has_data, error);
}
