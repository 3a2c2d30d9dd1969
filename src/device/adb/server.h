/* A running adb server, found as adb itself finds it. It is never started, stopped or restarted. */
#pragma once

#include "device/channel.h"

enum adb_server_reply {
    ADB_SERVER_ANSWERED,
    /* These fill the error. */
    ADB_SERVER_ABSENT, /* none runs on this machine */
    ADB_SERVER_LACKS_DEVICE,
    ADB_SERVER_FAILED,
};

enum adb_server_reply adb_server_list(device_entries *entries, const struct cancel *cancel,
                                      struct error *error);
/* Returns false at once when there is no server to watch. */
bool adb_server_await_change(const struct cancel *cancel, int64_t deadline_ns);

/* Connects the channel, so that its next request goes to the device. The caller closes it. */
enum adb_server_reply adb_server_select(struct channel *channel, const char *serial,
                                        struct error *error);
bool adb_server_send(const struct channel *channel, const char *request, struct error *error);
/* When the request was refused, `failure` gets the reason, which the caller frees. */
bool adb_server_read_status(const struct channel *channel, char **failure, struct error *error);
