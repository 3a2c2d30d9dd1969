/* Captures on another Linux host: stacktop records there, and its trace arrives over ssh. The
 * recorder there stops when its input ends, so a lost link leaves nothing running. */
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/backend.h"
#include "capture/launch.h"
#include "capture/options.h"
#include "capture/recorder.h"
#include "device/device.h"
#include "readers/perfetto/framing.h"

enum {
    CHECK_EVERY_MS = 50,
    /* Of silence after the stop. The remote recorder may be looking up the last names. */
    STOP_PATIENCE_MS = 30 * 1000,
    LONGEST_LINE = 8 << 10,
};

struct remote {
    struct recorder *recorder;
    struct device *device;
    struct device_stream *stream;
    struct buffer trace, errors;
    bool has_started, is_stopping;
    int64_t deadline_ns;
};

static bool is_wanted(const struct recorder *recorder) {
    return text_starts_with(recorder_device(recorder), "ssh:");
}

static void close_remote(void *self) {
    struct remote *remote = self;
    device_stream_close(remote->stream);
    device_close(remote->device);
    buffer_free(&remote->trace);
    buffer_free(&remote->errors);
    free(remote);
}

static void *open_remote(struct recorder *recorder, struct error *error) {
    struct capture_options there = *recorder_options(recorder);
    if (!capture_options_check_platform(&there, &(struct capture_platform){0}, error))
        return NULL;
    struct remote *remote = memory_zeroed(1, sizeof *remote);
    remote->recorder = recorder;
    remote->device = device_open(recorder_device(recorder),
                                 &(struct device_options){.may_use_terminal = !there.live}, error);
    there.device = there.report = NULL;
    vector_text words = capture_launch_arguments(&there, "stacktop", "-", NULL);
    struct device_command command = {.words = (const char *const *)words.items};
    remote->stream = remote->device ? device_start(remote->device, &command, error) : NULL;
    vector_free_texts(&words);
    if (remote->stream)
        return remote;
    close_remote(remote);
    return NULL;
}

/* The remote recorder's messages and its program's output share one stream. */
static void pass_on_errors(struct remote *remote, bool is_last) {
    struct buffer *errors = &remote->errors;
    size_t done = 0;
    while (done < errors->size) {
        const char *line = buffer_text(errors) + done;
        size_t left = errors->size - done;
        const char *end = memchr(line, '\n', left);
        size_t length = end ? (size_t)(end - line) + 1 : left;
        bool may_be_message =
            strncmp(line, RECORDER_PREFIX, MIN(length, strlen(RECORDER_PREFIX))) == 0;
        if (may_be_message && !end && !is_last && left < LONGEST_LINE)
            break;
        if (may_be_message && end)
            recorder_say(remote->recorder, "%.*s", (int)(length - 1 - strlen(RECORDER_PREFIX)),
                         line + strlen(RECORDER_PREFIX));
        else
            file_write_all(recorder_program_output_fd(remote->recorder), line, length);
        done += length;
    }
    buffer_consume(errors, done);
}

static bool check_end(struct remote *remote, struct error *error) {
    const char *device = recorder_device(remote->recorder);
    int status = device_stream_status(remote->stream);
    if (remote->has_started)
        return !status ||
               error_set(error, "the recorder on %s ended with status %d", device, status);
    char *text = buffer_text(&remote->errors);
    if (text_ends_with(text, "\n"))
        text[strlen(text) - 1] = '\0';
    const char *message = strstr(text, RECORDER_PREFIX);
    return error_set(error, "%s: %s", device,
                     message ? message + strlen(RECORDER_PREFIX)
                     : *text ? text
                             : "the recorder there ended without a trace");
}

static void pass_on_stop(struct remote *remote) {
    remote->is_stopping = true;
    if (recorder_should_end_program(remote->recorder))
        device_stream_write(remote->stream, &(char){CONTROL_STOP}, 1, NULL);
    device_stream_end_input(remote->stream, NULL);
}

/* A login script that prints something would otherwise end up in the capture. */
static bool check_start(struct remote *remote, struct error *error) {
    struct framed_packet first;
    enum framing_status status = framing_next(remote->trace.bytes, remote->trace.size, &first);
    if (status == FRAMING_INVALID && !recorder_options(remote->recorder)->gprof)
        return error_set(error,
                         "%s sent text where the trace should start: \"%.60s\". Make its login "
                         "scripts print nothing when there is no terminal.",
                         recorder_device(remote->recorder), buffer_text(&remote->trace));
    remote->has_started = true;
    recorder_set_phase(remote->recorder, PHASE_RECORDING, NULL);
    return true;
}

static bool run_remote(void *self, struct error *error) {
    struct remote *remote = self;
    struct recorder *recorder = remote->recorder;
    for (;;) {
        enum device_event event =
            device_stream_read(remote->stream, &remote->trace, &remote->errors,
                               clock_now_ns() + CHECK_EVERY_MS * NS_PER_MS, error);
        if (!remote->is_stopping || remote->trace.size)
            remote->deadline_ns = clock_now_ns() + STOP_PATIENCE_MS * NS_PER_MS;
        if (remote->trace.size && !remote->has_started && !check_start(remote, error))
            return false;
        if (remote->trace.size &&
            !recorder_append_stream(recorder, remote->trace.bytes, remote->trace.size))
            return true;
        remote->trace.size = 0;
        /* Until the trace starts, what is said may be the reason why it never will. */
        if (remote->has_started)
            pass_on_errors(remote, event >= DEVICE_ENDED);
        if (event >= DEVICE_ENDED)
            return event == DEVICE_ENDED && check_end(remote, error);
        if (recorder_is_stopping(recorder) && !remote->is_stopping)
            pass_on_stop(remote);
        if (clock_now_ns() > remote->deadline_ns)
            return error_set(error, "%s did not finish the capture", recorder_device(recorder));
    }
}

const struct backend ssh_backend = {
    .name = "ssh",
    .is_wanted = is_wanted,
    .open = open_remote,
    .run = run_remote,
    .close = close_remote,
};
