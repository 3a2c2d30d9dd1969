/* Commands, whichever way they reach the device. */
#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/adb/adb.h"
#include "device/private.h"

enum {
    MOST_OUTPUT_BYTES = 64 << 20
};

static char *script_of(const struct device_command *command) {
    if (!command->words)
        return memory_text(command->script);
    struct buffer script = {0};
    buffer_append_text(&script, "exec");
    for (const char *const *word = command->words; *word; word++) {
        buffer_append_byte(&script, ' ');
        text_append_shell_word(&script, *word);
    }
    return buffer_take_text(&script);
}

struct device_stream *device_start(struct device *device, const struct device_command *command,
                                   struct error *error) {
    char *script = script_of(command);
    struct device_stream *stream = device_is_adb(device) ? adb_shell_start(device, script, error)
                                                         : child_start(device, script, error);
    free(script);
    if (stream)
        stream->channel.cancels[1] = stream->cancel = cancel_create();
    return stream;
}

enum device_event device_stream_read(struct device_stream *stream, struct buffer *output,
                                     struct buffer *errors, int64_t deadline_ns,
                                     struct error *error) {
    struct buffer unwanted = {0};
    enum device_event event =
        stream->operations->read(stream, output, errors ? errors : &unwanted, deadline_ns, error);
    buffer_free(&unwanted);
    return event;
}

bool device_stream_write(struct device_stream *stream, const void *bytes, size_t size,
                         struct error *error) {
    return stream->operations->write(stream, bytes, size, error);
}

bool device_stream_end_input(struct device_stream *stream, struct error *error) {
    return stream->operations->end_input(stream, error);
}

int device_stream_status(const struct device_stream *stream) {
    return stream->status;
}

void device_stream_cancel(struct device_stream *stream) {
    cancel_trigger(stream->cancel);
}

void device_stream_close(struct device_stream *stream) {
    if (!stream)
        return;
    channel_close(&stream->channel);
    stream->operations->release(stream);
    cancel_free(stream->cancel);
    free(stream);
}

int64_t device_silence_limit_ns(const struct device *device) {
    int64_t limit_ns = 2 * channel_patience_ns();
    if (device->kind != DEVICE_SSH)
        return limit_ns;
    /* ssh notices a silent host itself, and may be waiting for a password. */
    return limit_ns + (device->options.may_use_terminal ? 120 * NS_PER_SECOND : limit_ns);
}

static bool collect(struct device *device, struct device_stream *stream, int64_t timeout_ns,
                    struct device_result *result, struct error *error) {
    int64_t deadline_ns = clock_now_ns() + timeout_ns;
    while (result->output.size + result->errors.size <= MOST_OUTPUT_BYTES) {
        if (!timeout_ns)
            deadline_ns = clock_now_ns() + device_silence_limit_ns(device);
        enum device_event event =
            device_stream_read(stream, &result->output, &result->errors, deadline_ns, error);
        if (event == DEVICE_ENDED || event == DEVICE_BROKEN)
            return event == DEVICE_ENDED;
        if (event == DEVICE_TIMEOUT || (timeout_ns && clock_now_ns() > deadline_ns))
            return channel_report_silence(device->id, error);
    }
    return error_set(error, "a command on %s wrote more than the limit of %d MiB", device->id,
                     MOST_OUTPUT_BYTES >> 20);
}

bool device_run(struct device *device, const struct device_command *command,
                struct device_result *result, struct error *error) {
    *result = (struct device_result){0};
    struct device_stream *stream = device_start(device, command, error);
    if (!stream)
        return false;
    /* A command may end without reading its input, and a broken link also shows when reading. */
    if (device_stream_write(stream, command->input, command->input_size, NULL))
        device_stream_end_input(stream, NULL);
    bool has_ended = collect(device, stream, command->timeout_ns, result, error);
    result->status = stream->status;
    device_stream_close(stream);
    if (!has_ended)
        device_result_free(result);
    return has_ended;
}

void device_result_free(struct device_result *result) {
    buffer_free(&result->output);
    buffer_free(&result->errors);
}

static void trim_end(struct buffer *text) {
    while (text->size && isspace(text->bytes[text->size - 1]))
        text->size--;
}

bool device_report_failure(const struct device *device, struct buffer *errors, int status,
                           struct error *error) {
    trim_end(errors);
    if (errors->size)
        return error_set(error, "%s: %s", device->id, buffer_text(errors));
    return error_set(error, "a command on %s ended with status %d", device->id, status);
}

char *device_ask(struct device *device, const struct device_command *command, struct error *error) {
    struct device_result result;
    if (!device_run(device, command, &result, error))
        return NULL;
    trim_end(&result.output);
    char *answer = result.status == 0 ? buffer_take_text(&result.output) : NULL;
    if (!answer)
        device_report_failure(device, &result.errors, result.status, error);
    device_result_free(&result);
    return answer;
}

bool device_answers(struct device *device) {
    struct device_result result;
    bool has_run = device_run(device, &(struct device_command){.script = ":"}, &result, NULL);
    device_result_free(&result);
    return has_run;
}
