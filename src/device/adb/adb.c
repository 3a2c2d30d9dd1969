#include "device/adb/adb.h"

#include "device/adb/link.h"
#include "device/adb/server.h"
#include "device/adb/state.h"

static struct adb_link *swap_link(struct device *device, struct adb_link *link) {
    pthread_mutex_lock(&device->lock);
    struct adb_link *old = device->link;
    device->link = link;
    pthread_mutex_unlock(&device->lock);
    return old;
}

void adb_disconnect(struct device *device) {
    adb_link_close(swap_link(device, NULL));
}

static enum adb_server_reply check_on_server(struct device *device, const char *name,
                                             struct error *error) {
    struct channel channel = device_channel(device);
    enum adb_server_reply reply = adb_server_select(&channel, name, error);
    channel_close(&channel);
    return reply;
}

bool adb_reconnect(struct device *device, struct error *error) {
    if (device->kind == DEVICE_ADB_SERVER)
        return check_on_server(device, device->address, error) == ADB_SERVER_ANSWERED;
    adb_disconnect(device);
    struct adb_link *link = adb_link_connect(device, error);
    swap_link(device, link);
    return link;
}

bool adb_connect(struct device *device, struct error *error) {
    if (device->kind == DEVICE_ADB_TCP)
        return adb_reconnect(device, error);
    /* A server holds every USB device that it knows, so it is asked first even for usb:SERIAL. */
    enum adb_server_reply reply = check_on_server(device, device->address, error);
    /* Some servers know a port only with its prefix, as usb:1-4. */
    if (reply == ADB_SERVER_LACKS_DEVICE && device->kind == DEVICE_ADB_USB &&
        (reply = check_on_server(device, device->id, error)) == ADB_SERVER_ANSWERED)
        device->address = device->id;
    bool goes_direct = reply == ADB_SERVER_ABSENT ||
                       (reply == ADB_SERVER_LACKS_DEVICE && device->kind == DEVICE_ADB_USB);
    device->kind = goes_direct ? DEVICE_ADB_USB : DEVICE_ADB_SERVER;
    return goes_direct ? adb_reconnect(device, error) : reply == ADB_SERVER_ANSWERED;
}

static bool request_service(struct device *device, const char *service, struct channel *channel,
                            struct error *error) {
    if (device->kind == DEVICE_ADB_SERVER)
        return adb_server_select(channel, device->address, error) == ADB_SERVER_ANSWERED &&
               adb_server_send(channel, service, error);
    pthread_mutex_lock(&device->lock);
    bool is_sent = device->link ? adb_link_request(device->link, service, channel, error)
                                : error_set(error, "%s is not connected", device->id);
    pthread_mutex_unlock(&device->lock);
    return is_sent;
}

bool adb_open_service(struct device *device, const char *service, const char *refusal,
                      struct channel *channel, struct error *error) {
    *channel = device_channel(device);
    char *failure = NULL;
    if (request_service(device, service, channel, error) &&
        adb_server_read_status(channel, &failure, error))
        return true;
    if (failure && strcmp(failure, "closed") == 0)
        error_set(error, "%s %s", device->id, refusal);
    else if (failure)
        adb_state_report(device->id, failure, error);
    free(failure);
    channel_close(channel);
    return false;
}
