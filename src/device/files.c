/* Copying files: through adb's sync service on a phone, and through `cat` elsewhere. */
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "device/adb/adb.h"
#include "device/private.h"

enum {
    MOST_ERROR_BYTES = 4096
};

static bool pull_with_cat(struct device *device, const char *remote_path, device_sink *sink,
                          void *context, struct error *error) {
    struct device_command command = {DEVICE_WORDS("cat", "--", remote_path)};
    struct device_stream *stream = device_start(device, &command, error);
    if (!stream)
        return false;
    struct device_result result = {0};
    enum device_event event;
    do {
        result.output.size = 0;
        result.errors.size = MIN(result.errors.size, MOST_ERROR_BYTES);
        event = device_stream_read(stream, &result.output, &result.errors,
                                   clock_now_ns() + device_silence_limit_ns(device), error);
    } while (event == DEVICE_DATA && sink(context, result.output.bytes, result.output.size, error));
    if (event == DEVICE_TIMEOUT)
        channel_report_silence(device->id, error);
    bool is_whole = event == DEVICE_ENDED &&
                    (stream->status == 0 ||
                     device_report_failure(device, &result.errors, stream->status, error));
    device_stream_close(stream);
    device_result_free(&result);
    return is_whole;
}

bool device_pull(struct device *device, const char *remote_path, device_sink *sink, void *context,
                 struct error *error) {
    return (device_is_adb(device) ? adb_sync_pull : pull_with_cat)(device, remote_path, sink,
                                                                   context, error);
}

static bool write_draft(void *context, const void *bytes, size_t size, struct error *error) {
    struct file_draft *draft = context;
    return file_write_all(fileno(draft->stream), bytes, size) ||
           error_from_errno(error, "cannot write %s", draft->path);
}

bool device_pull_to_file(struct device *device, const char *remote_path, const char *local_path,
                         struct error *error) {
    struct file_draft draft;
    if (!file_draft_open(&draft, local_path, error))
        return false;
    if (device_pull(device, remote_path, write_draft, &draft, error))
        return file_draft_commit(&draft, error);
    file_draft_discard(&draft);
    return false;
}
