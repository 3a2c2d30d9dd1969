/* adb's services, written once above its three routes: a server, direct TCP and direct USB. */
#pragma once

#include <endian.h>
#include <string.h>

#include "device/private.h"

/* Settles the route, which may change the device's kind, and checks that the device is ready. */
bool adb_connect(struct device *device, struct error *error);
bool adb_reconnect(struct device *device, struct error *error);
void adb_disconnect(struct device *device);

/* Connects `channel` to one of the device's services. `refusal` completes the error for a device
 * that does not have it. */
bool adb_open_service(struct device *device, const char *service, const char *refusal,
                      struct channel *channel, struct error *error);

struct device_stream *adb_shell_start(struct device *device, const char *script,
                                      struct error *error);

struct adb_file {
    const char *name; /* as the device sent it, so not to be trusted */
    uint32_t mode, modified_unix_seconds;
    int64_t size_bytes; /* wraps at 4 GiB before Android 11 */
};

typedef void adb_file_visitor(void *context, const struct adb_file *file);

bool adb_sync_pull(struct device *device, const char *path, device_sink *sink, void *context,
                   struct error *error);
/* A folder that is missing or cannot be read is empty. */
bool adb_sync_list(struct device *device, const char *folder, adb_file_visitor *visit,
                   void *context, struct error *error);
/* The mode is 0 for a file that is missing. */
bool adb_sync_stat(struct device *device, const char *path, struct adb_file *file,
                   struct error *error);

static inline uint32_t adb_load_u32(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return le32toh(value);
}

static inline void adb_append_u32(struct buffer *out, uint32_t value) {
    buffer_append(out, &(uint32_t){htole32(value)}, sizeof value);
}
