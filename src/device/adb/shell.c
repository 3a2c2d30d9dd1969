/* The shell service, version 2: frames of a one-byte kind, a 32-bit size and data. */
#include "base/clock.h"
#include "device/adb/adb.h"

enum frame_kind {
    FRAME_INPUT,
    FRAME_OUTPUT,
    FRAME_ERRORS,
    FRAME_EXIT,
    FRAME_END_OF_INPUT,
};

enum {
    HEADER_BYTES = 5,
    MOST_FRAME_BYTES = 1 << 20,
    /* The oldest daemons take no more in one frame. */
    INPUT_FRAME_BYTES = 4096 - HEADER_BYTES,
    RECEIVE_BYTES = 256 << 10,
};

struct shell {
    struct device_stream stream;
    struct buffer received;
    bool has_exited;
};

/* Takes every whole frame that has arrived. */
static bool take_frames(struct shell *shell, struct buffer *output, struct buffer *errors) {
    size_t used = 0;
    while (!shell->has_exited && shell->received.size - used >= HEADER_BYTES) {
        const uint8_t *frame = shell->received.bytes + used, *data = frame + HEADER_BYTES;
        uint32_t size = adb_load_u32(frame + 1);
        if (size > MOST_FRAME_BYTES || (*frame == FRAME_EXIT && !size))
            return false;
        if (shell->received.size - used - HEADER_BYTES < size)
            break;
        if (*frame == FRAME_OUTPUT || *frame == FRAME_ERRORS) {
            buffer_append(*frame == FRAME_OUTPUT ? output : errors, data, size);
        } else if (*frame == FRAME_EXIT) {
            shell->stream.status = *data;
            shell->has_exited = true;
        }
        used += HEADER_BYTES + size;
    }
    buffer_consume(&shell->received, used);
    return true;
}

static enum device_event read_shell(struct device_stream *stream, struct buffer *output,
                                    struct buffer *errors, int64_t deadline_ns,
                                    struct error *error) {
    struct shell *shell = (struct shell *)stream;
    size_t size_before = output->size + errors->size;
    /* A frame that is on its way may finish past the deadline; endless empty ones may not. */
    int64_t last_ns = MAX(deadline_ns, clock_now_ns() + NS_PER_SECOND);
    while (!shell->has_exited) {
        if (clock_now_ns() > last_ns)
            return DEVICE_TIMEOUT;
        enum device_event event =
            channel_receive(&stream->channel, &shell->received, RECEIVE_BYTES, deadline_ns, error);
        if (event != DEVICE_DATA)
            return event;
        if (!take_frames(shell, output, errors)) {
            channel_report_nonsense(&stream->channel, error);
            return DEVICE_BROKEN;
        }
        if (output->size + errors->size > size_before)
            return DEVICE_DATA;
    }
    return DEVICE_ENDED;
}

static bool send_frame(struct device_stream *stream, enum frame_kind kind, const void *bytes,
                       size_t size, struct error *error) {
    struct buffer frame = {0};
    buffer_append_byte(&frame, kind);
    adb_append_u32(&frame, size);
    buffer_append(&frame, bytes, size);
    bool is_sent = channel_write(&stream->channel, frame.bytes, frame.size, error);
    buffer_free(&frame);
    return is_sent;
}

static bool write_shell(struct device_stream *stream, const void *bytes, size_t size,
                        struct error *error) {
    for (size_t done = 0; done < size; done += INPUT_FRAME_BYTES)
        if (!send_frame(stream, FRAME_INPUT, (const char *)bytes + done,
                        MIN(size - done, INPUT_FRAME_BYTES), error))
            return false;
    return true;
}

static bool end_shell_input(struct device_stream *stream, struct error *error) {
    return send_frame(stream, FRAME_END_OF_INPUT, "", 0, error);
}

static void release_shell(struct device_stream *stream) {
    buffer_free(&((struct shell *)stream)->received);
}

static const struct stream_operations shell_operations = {read_shell, write_shell, end_shell_input,
                                                          release_shell};

struct device_stream *adb_shell_start(struct device *device, const char *script,
                                      struct error *error) {
    /* An empty command would ask for an interactive shell. */
    char *service = memory_format("shell,v2,raw:%s", *script ? script : ":");
    struct channel channel;
    bool is_open = adb_open_service(
        device, service, "refused to run a command: that needs Android 7 or later, fully started",
        &channel, error);
    free(service);
    if (!is_open)
        return NULL;
    struct shell *shell = memory_zeroed(1, sizeof *shell);
    shell->stream = (struct device_stream){&shell_operations, channel};
    return &shell->stream;
}
