#include "device/device.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "device/adb/adb.h"
#include "device/private.h"

static const char *const kind_names[] = {
    [DEVICE_LOCAL] = "local", [DEVICE_ADB_SERVER] = "adb", [DEVICE_ADB_TCP] = "tcp",
    [DEVICE_ADB_USB] = "usb", [DEVICE_SSH] = "ssh",
};

const char *device_kind_name(enum device_kind kind) {
    return kind_names[kind];
}

static enum device_kind split_id(const char *id, const char **address) {
    *address = id;
    if (strcmp(id, "local") == 0)
        return DEVICE_LOCAL;
    for (enum device_kind kind = DEVICE_ADB_TCP; kind <= DEVICE_SSH; kind++) {
        size_t length = strlen(kind_names[kind]);
        if (text_starts_with(id, kind_names[kind]) && id[length] == ':') {
            *address = id + length + 1;
            return kind;
        }
    }
    return DEVICE_ADB_SERVER;
}

static bool kind_is_adb(enum device_kind kind) {
    return kind != DEVICE_LOCAL && kind != DEVICE_SSH;
}

bool device_id_is_adb(const char *id) {
    const char *address;
    return kind_is_adb(split_id(id, &address));
}

struct device *device_open(const char *id, const struct device_options *options,
                           struct error *error) {
    struct device *device = memory_zeroed(1, sizeof *device);
    device->id = memory_text(id);
    device->kind = split_id(device->id, &device->address);
    if (options)
        device->options = *options;
    pthread_mutex_init(&device->lock, NULL);
    pthread_mutex_init(&device->reconnecting, NULL);
    if (!*device->address)
        error_set(error,
                  "'%s' names no device: use local, SERIAL, tcp:HOST:PORT, usb:SERIAL or ssh:HOST",
                  id);
    else if (!device_is_adb(device) || adb_connect(device, error))
        return device;
    device_close(device);
    return NULL;
}

bool device_reconnect(struct device *device, struct error *error) {
    if (!device_is_adb(device))
        return true;
    pthread_mutex_lock(&device->reconnecting);
    bool is_connected = adb_reconnect(device, error);
    pthread_mutex_unlock(&device->reconnecting);
    return is_connected;
}

void device_close(struct device *device) {
    if (!device)
        return;
    adb_disconnect(device);
    device_apps_free(&device->apps);
    vector_free(&device->earlier_processes);
    map_free(&device->properties);
    pool_free(&device->texts);
    pthread_mutex_destroy(&device->lock);
    pthread_mutex_destroy(&device->reconnecting);
    free(device->id);
    free(device);
}

const char *device_id(const struct device *device) {
    return device->id;
}

enum device_kind device_kind(const struct device *device) {
    return device->kind;
}

bool device_is_adb(const struct device *device) {
    return kind_is_adb(device->kind);
}

void device_notify(const struct device *device, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (device->options.notify)
        device->options.notify(device->options.context, message);
}
