/* The table of backends, and what the recorder does for them. */
#include "capture/backend.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/recorder_parts.h"
#include "export/perfetto_writer.h"
#include "readers/perfetto/framing.h"

static const struct backend *const backends[] = {
    &local_cpu_backend, &agent_backend, &gprof_backend, &ssh_backend, &android_backend,
};

enum {
    /* A device numbers its sequences from 1, and never gets this far. */
    FIRST_OWN_SEQUENCE_ID = 1 << 20,
    /* Beyond those of any recorder, whose number a recovery cannot know. */
    FIRST_RECOVERY_SEQUENCE_ID = 1 << 30,
};

const struct backend *recorder_backend_at(size_t index) {
    return index < COUNT_OF(backends) ? backends[index] : NULL;
}

void recorder_init(struct recorder *recorder, struct capture_output output,
                   struct capture_state state, struct recorder_listener listener) {
    *recorder = (struct recorder){
        .listener = listener,
        .stop = cancel_create(),
        .program_output_fd = STDERR_FILENO,
        .output = output,
        .state = state,
    };
    recorder->state.pid = getpid();
    pthread_mutex_init(&recorder->lock, NULL);
    pthread_mutex_init(&recorder->listener_lock, NULL);
}

static void fail_locked(struct recorder *recorder, const struct error *error) {
    if (!recorder->has_failed)
        recorder->error = *error;
    recorder->has_failed = true;
    cancel_trigger(recorder->stop);
}

void recorder_fail(struct recorder *recorder, const struct error *error) {
    pthread_mutex_lock(&recorder->lock);
    fail_locked(recorder, error);
    pthread_mutex_unlock(&recorder->lock);
}

static bool save_locked(struct recorder *recorder) {
    struct error error;
    if (!recorder->output.is_file ||
        capture_state_write(recorder->output.path, &recorder->state, &error))
        return true;
    fail_locked(recorder, &error);
    return false;
}

bool recorder_save_state(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    bool is_saved = save_locked(recorder);
    pthread_mutex_unlock(&recorder->lock);
    return is_saved;
}

/* A gap would leave later packets without the names that they refer to, so one failure is final. */
static bool check_write(struct recorder *recorder, bool is_written, const struct error *error) {
    if (!is_written) {
        recorder->is_unwritable = true;
        fail_locked(recorder, error);
    }
    return is_written;
}

/* Saved before the bytes are written, so that a kill between the two loses no place. */
static void save_stream_position(struct recorder *recorder, size_t coming_own_bytes) {
    recorder->state.file_size = recorder->output.size + coming_own_bytes;
    recorder->state.stream_size = recorder->output.size - recorder->own_bytes;
    save_locked(recorder);
}

static bool append_own_locked(struct recorder *recorder, const void *bytes, size_t size) {
    if (recorder->has_stream && size)
        save_stream_position(recorder, size);
    struct error error;
    if (!check_write(recorder, output_append(&recorder->output, bytes, size, &error), &error))
        return false;
    recorder->own_bytes += size;
    return true;
}

bool recorder_append(struct recorder *recorder, const void *packets, size_t size) {
    pthread_mutex_lock(&recorder->lock);
    bool is_written = !recorder->is_unwritable &&
                      (recorder->output.is_foreign || append_own_locked(recorder, packets, size));
    pthread_mutex_unlock(&recorder->lock);
    return is_written;
}

bool recorder_append_stream(struct recorder *recorder, const void *bytes, size_t size) {
    pthread_mutex_lock(&recorder->lock);
    if (!recorder->has_stream)
        save_stream_position(recorder, 0);
    recorder->has_stream = true;
    struct error error;
    bool is_written =
        !recorder->is_unwritable &&
        check_write(recorder, output_append_stream(&recorder->output, bytes, size, &error), &error);
    pthread_mutex_unlock(&recorder->lock);
    return is_written;
}

uint64_t recorder_stream_size(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    uint64_t size = recorder->output.size - recorder->own_bytes + recorder->output.held.size;
    pthread_mutex_unlock(&recorder->lock);
    return size;
}

uint64_t recorder_file_size(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    uint64_t size = recorder->output.size;
    pthread_mutex_unlock(&recorder->lock);
    return size;
}

bool recorder_append_foreign(struct recorder *recorder, const void *bytes, size_t size) {
    pthread_mutex_lock(&recorder->lock);
    struct capture_output *output = &recorder->output;
    /* Findings from before would hide the file's format. */
    if (!output->is_foreign && output->is_file && output->size) {
        output->has_old_content = true;
        output->size = recorder->own_bytes = 0;
    }
    output->is_foreign = true;
    bool is_written = !recorder->is_unwritable && append_own_locked(recorder, bytes, size);
    pthread_mutex_unlock(&recorder->lock);
    return is_written;
}

uint32_t recorder_claim_sequences(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    uint32_t first = recorder->options ? FIRST_OWN_SEQUENCE_ID : FIRST_RECOVERY_SEQUENCE_ID;
    first += recorder->writer_count++ * PERFETTO_WRITER_SEQUENCES;
    pthread_mutex_unlock(&recorder->lock);
    return first;
}

void recorder_set_phase(struct recorder *recorder, enum capture_phase phase, const char *reason) {
    pthread_mutex_lock(&recorder->lock);
    struct capture_state *state = &recorder->state;
    struct error error;
    bool has_begun = phase == PHASE_RECORDING && !state->started_unix_ns;
    if (has_begun) {
        check_write(recorder, output_begin(&recorder->output, &error), &error);
        state->started_unix_ns = clock_read_ns(CLOCK_REALTIME);
        recorder->recording_since_ns = clock_now_ns();
    }
    /* A link that comes back during the stop does not undo the stop. */
    state->phase =
        phase == PHASE_RECORDING && recorder_is_stopping(recorder) ? PHASE_STOPPING : phase;
    free(state->reason);
    state->reason = memory_text(reason ? reason : "");
    save_locked(recorder);
    pthread_mutex_unlock(&recorder->lock);
    if (has_begun && recorder->listener.start_message)
        recorder_say(recorder, "%s", recorder->listener.start_message);
}

static void say_text(struct recorder *recorder, const char *message) {
    pthread_mutex_lock(&recorder->listener_lock);
    if (recorder->listener.say)
        recorder->listener.say(recorder->listener.owner, message);
    pthread_mutex_unlock(&recorder->listener_lock);
}

void recorder_say(struct recorder *recorder, const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    say_text(recorder, message);
}

static void pack_finding(const char *id, enum severity severity, int64_t count, const char *message,
                         struct buffer *packet) {
    struct finding finding = {(char *)id, (char *)message, severity, count};
    framing_append_findings(packet, &(findings){&finding, 1});
}

void recorder_add_finding(struct recorder *recorder, const char *id, enum severity severity,
                          int64_t count, const char *format, ...) {
    if (!count)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct buffer packet = {0};
    pack_finding(id, severity, count, message, &packet);
    recorder_append(recorder, packet.bytes, packet.size);
    buffer_free(&packet);
    if (count > 0)
        say_text(recorder, message);
}

void recorder_set_fact(struct recorder *recorder, const char *key, const char *value) {
    struct buffer packet = {0};
    framing_append_fact(&packet, key, value);
    recorder_append(recorder, packet.bytes, packet.size);
    buffer_free(&packet);
}

void recorder_set_note(struct recorder *recorder, const char *key, const char *value) {
    pthread_mutex_lock(&recorder->lock);
    capture_state_set_note(&recorder->state, key, value);
    save_locked(recorder);
    pthread_mutex_unlock(&recorder->lock);
}

char *recorder_note(struct recorder *recorder, const char *key) {
    pthread_mutex_lock(&recorder->lock);
    const char *value = capture_state_note(&recorder->state, key);
    char *copy = value ? memory_text(value) : NULL;
    pthread_mutex_unlock(&recorder->lock);
    return copy;
}

void recorder_set_device(struct recorder *recorder, const char *device) {
    pthread_mutex_lock(&recorder->lock);
    vector_push(&recorder->former_devices, recorder->state.device);
    recorder->state.device = memory_text(device);
    save_locked(recorder);
    pthread_mutex_unlock(&recorder->lock);
}

const char *recorder_device(const struct recorder *recorder) {
    return recorder->state.device;
}

const struct capture_options *recorder_options(const struct recorder *recorder) {
    return recorder->options;
}

bool recorder_is_watched(const struct recorder *recorder) {
    return recorder->options && recorder->options->live;
}

bool recorder_is_local(const struct recorder *recorder) {
    return strcmp(recorder_device(recorder), "local") == 0;
}

void recorder_request_stop(struct recorder *recorder) {
    cancel_trigger(recorder->stop);
}

bool recorder_is_stopping(const struct recorder *recorder) {
    return cancel_is_triggered(recorder->stop);
}

int recorder_stop_fd(const struct recorder *recorder) {
    return cancel_fd(recorder->stop);
}

bool recorder_wait_for_stop(const struct recorder *recorder, int timeout_ms) {
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){recorder_stop_fd(recorder), POLLIN}, 1, timeout_ms));
    return recorder_is_stopping(recorder);
}

bool recorder_should_end_program(const struct recorder *recorder) {
    return recorder->should_end_program;
}

int recorder_program_output_fd(const struct recorder *recorder) {
    return recorder->program_output_fd;
}

void recorder_set_environment(struct recorder *recorder, const char *name, const char *value) {
    launched_set_environment(&recorder->target.program, name, value);
}

const char *recorder_program_path(const struct recorder *recorder) {
    return recorder->target.program.path;
}

const pid_t *recorder_target_pids(const struct recorder *recorder, size_t *count) {
    *count = recorder->target.pids.count;
    return recorder->target.pids.items;
}

void recorder_refuse_cpu(struct recorder *recorder, const char *reason) {
    free(recorder->cpu_refusal);
    recorder->cpu_refusal = memory_text(reason);
}

const char *recorder_cpu_refusal(const struct recorder *recorder) {
    return recorder->cpu_refusal;
}

void recorder_take_over_cpu(struct recorder *recorder) {
    recorder->is_cpu_taken_over = true;
}

/* Even a full disk often has room for this, in the file's last block. */
static void write_failure(struct recorder *recorder) {
    if (!recorder->output.size || recorder->output.is_foreign)
        return;
    char *message = memory_format("The capture ended early: %s", recorder->error.message);
    struct buffer packet = {0};
    pack_finding("capture-interrupted", SEVERITY_LOSS, 1, message, &packet);
    append_own_locked(recorder, packet.bytes, packet.size);
    buffer_free(&packet);
    free(message);
}

static void close_file(struct recorder *recorder) {
    struct capture_output *output = &recorder->output;
    struct error error;
    if (output->is_file && recorder->state.notes.count) {
        /* Recovery goes on from the last whole packet, and needs the file even if it is empty. */
        output->has_old_content = true;
        recorder->state.phase = PHASE_ENDED;
        save_locked(recorder);
        return;
    }
    if (recorder->has_failed)
        write_failure(recorder);
    if (!recorder->is_unwritable)
        check_write(recorder, output_append(output, output->held.bytes, output->held.size, &error),
                    &error);
    if (output->is_file)
        capture_state_remove(output->path);
}

bool recorder_finish(struct recorder *recorder, bool *has_data, struct error *error) {
    close_file(recorder);
    *has_data = recorder->output.size > 0;
    output_close(&recorder->output);
    capture_state_free(&recorder->state);
    local_target_free(&recorder->target);
    vector_free_texts(&recorder->former_devices);
    free(recorder->cpu_refusal);
    cancel_free(recorder->stop);
    pthread_mutex_destroy(&recorder->lock);
    pthread_mutex_destroy(&recorder->listener_lock);
    return !recorder->has_failed || error_set(error, "%s", recorder->error.message);
}
