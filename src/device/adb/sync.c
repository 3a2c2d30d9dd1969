/* The file service. Files come by its first version, which every device has. */
#include <sys/stat.h>

#include "base/clock.h"
#include "device/adb/adb.h"

enum {
    MOST_PATH_BYTES = 1024,
    MOST_NAME_BYTES = 255,
    MOST_DATA_BYTES = 64 << 10,
    MOST_ENTRIES = 100000,
    RECEIVE_BYTES = 1 << 20,
    ID_BYTES = 4,
    HEADER_BYTES = 8, /* an id and a size */
};

struct sync {
    struct channel channel;
    const char *path;
    struct buffer received;
    size_t used;
    bool was_refused;
};

static bool send_message(struct sync *sync, const char *id, uint32_t number, const void *bytes,
                         size_t size, struct error *error) {
    struct buffer message = {0};
    buffer_append(&message, id, ID_BYTES);
    adb_append_u32(&message, number);
    buffer_append(&message, bytes, size);
    bool is_sent = channel_write(&sync->channel, message.bytes, message.size, error);
    buffer_free(&message);
    return is_sent;
}

/* Whether it succeeds or not, end() must follow. */
static bool begin(struct sync *sync, struct device *device, const char *id, const char *path,
                  struct error *error) {
    *sync = (struct sync){.channel = {-1}, .path = path};
    size_t length = strlen(path);
    if (length > MOST_PATH_BYTES)
        return error_set(error, "a path on %s cannot be longer than %d bytes", device->id,
                         MOST_PATH_BYTES);
    return adb_open_service(device, "sync:", "refused to transfer files: start Android on it",
                            &sync->channel, error) &&
           send_message(sync, id, length, path, length, error);
}

static bool end(struct sync *sync, bool is_done) {
    if (is_done)
        send_message(sync, "QUIT", 0, "", 0, NULL);
    channel_close(&sync->channel);
    buffer_free(&sync->received);
    return is_done;
}

/* The next `size` bytes, valid until the next call. Reads are large, and data is not copied. */
static const uint8_t *take(struct sync *sync, size_t size, struct error *error) {
    while (sync->received.size - sync->used < size) {
        buffer_consume(&sync->received, sync->used);
        sync->used = 0;
        enum device_event event =
            channel_receive(&sync->channel, &sync->received, RECEIVE_BYTES,
                            clock_now_ns() + 2 * channel_patience_ns(), error);
        if (event == DEVICE_TIMEOUT)
            channel_report_silence(sync->channel.peer, error);
        if (event != DEVICE_DATA)
            return NULL;
    }
    sync->used += size;
    return sync->received.bytes + sync->used - size;
}

static bool has_id(const uint8_t *message, const char *id) {
    return memcmp(message, id, ID_BYTES) == 0;
}

/* For a header that is not the expected one. */
static bool report_refusal(struct sync *sync, const uint8_t *header, struct error *error) {
    uint32_t size = adb_load_u32(header + 4);
    if (!has_id(header, "FAIL") || size > MOST_DATA_BYTES)
        return channel_report_nonsense(&sync->channel, error);
    const uint8_t *reason = take(sync, size, error);
    return reason && error_set(error, "cannot read %s on %s: %.*s", sync->path, sync->channel.peer,
                               (int)size, (const char *)reason);
}

static bool receive_file(struct sync *sync, device_sink *sink, void *context, struct error *error) {
    for (const uint8_t *header; (header = take(sync, HEADER_BYTES, error));) {
        uint32_t size = adb_load_u32(header + 4);
        if (has_id(header, "DONE"))
            return true;
        if (!has_id(header, "DATA") || size > MOST_DATA_BYTES)
            return report_refusal(sync, header, error);
        const uint8_t *data = take(sync, size, error);
        if (!data || !sink(context, data, size, error))
            return false;
    }
    return false;
}

bool adb_sync_pull(struct device *device, const char *path, device_sink *sink, void *context,
                   struct error *error) {
    struct sync sync;
    return end(&sync, begin(&sync, device, "RECV", path, error) &&
                          receive_file(&sync, sink, context, error));
}

/* Where a file's status has its fields, after the id. The second version's size has 64 bits. */
struct status_layout {
    size_t mode, size, size_high, time, end;
};

/* `ids` are those of the first version's reply and the second's. */
static bool take_status(struct sync *sync, const uint8_t *id, const char *const ids[2],
                        struct adb_file *file, struct error *error) {
    static const struct status_layout layouts[2] = {{0, 4, 0, 8, 12}, {20, 36, 40, 52, 68}};
    sync->was_refused = has_id(id, "FAIL");
    if (!has_id(id, ids[0]) && !has_id(id, ids[1]))
        return channel_report_nonsense(&sync->channel, error);
    const struct status_layout *at = &layouts[has_id(id, ids[1])];
    const uint8_t *status = take(sync, at->end, error);
    if (!status)
        return false;
    int64_t size_high = at->size_high ? adb_load_u32(status + at->size_high) & INT32_MAX : 0;
    file->mode = adb_load_u32(status + at->mode);
    file->size_bytes = size_high << 32 | adb_load_u32(status + at->size);
    file->modified_unix_seconds = adb_load_u32(status + at->time);
    return true;
}

static bool take_name(struct sync *sync, char name[MOST_NAME_BYTES + 1], struct error *error) {
    const uint8_t *bytes = take(sync, sizeof(uint32_t), error);
    if (!bytes)
        return false;
    uint32_t length = adb_load_u32(bytes);
    if (length > MOST_NAME_BYTES)
        return channel_report_nonsense(&sync->channel, error);
    if (!(bytes = take(sync, length, error)))
        return false;
    memcpy(name, bytes, length);
    name[length] = '\0';
    return true;
}

static bool receive_entries(struct sync *sync, adb_file_visitor *visit, void *context,
                            struct error *error) {
    for (size_t count = 0; count < MOST_ENTRIES; count++) {
        const uint8_t *id = take(sync, ID_BYTES, error);
        if (!id || has_id(id, "DONE"))
            return id;
        char name[MOST_NAME_BYTES + 1];
        struct adb_file file = {name};
        if (!take_status(sync, id, (const char *[]){"DENT", "DNT2"}, &file, error) ||
            !take_name(sync, name, error))
            return false;
        visit(context, &file);
    }
    return error_set(error, "%s on %s holds more than the limit of %d files", sync->path,
                     sync->channel.peer, MOST_ENTRIES);
}

static bool receive_status(struct sync *sync, struct adb_file *file, struct error *error) {
    const uint8_t *id = take(sync, ID_BYTES, error);
    return id && take_status(sync, id, (const char *[]){"STAT", "LST2"}, file, error);
}

/* A device that lacks the second version of a request refuses it, and ends the service. */

bool adb_sync_list(struct device *device, const char *folder, adb_file_visitor *visit,
                   void *context, struct error *error) {
    struct sync sync;
    return end(&sync, begin(&sync, device, "LIS2", folder, error) &&
                          receive_entries(&sync, visit, context, error)) ||
           (sync.was_refused && end(&sync, begin(&sync, device, "LIST", folder, error) &&
                                               receive_entries(&sync, visit, context, error)));
}

bool adb_sync_stat(struct device *device, const char *path, struct adb_file *file,
                   struct error *error) {
    struct sync sync;
    file->name = path;
    return end(&sync,
               begin(&sync, device, "LST2", path, error) && receive_status(&sync, file, error)) ||
           (sync.was_refused && end(&sync, begin(&sync, device, "STAT", path, error) &&
                                               receive_status(&sync, file, error)));
}
