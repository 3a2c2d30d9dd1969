/* What the files of this folder share. */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "base/thread.h"
#include "device/channel.h"
#include "device/device.h"

struct device {
    char *id;
    const char *address; /* what the route knows it by: part or all of the id */
    enum device_kind kind;
    struct device_options options;

    pthread_mutex_t reconnecting;

    /* Guards what follows. It is never held during a wait. */
    pthread_mutex_t lock;
    struct adb_link *link; /* on direct TCP and USB, while connected */
    bool is_described, has_apps;
    struct device_description description;
    struct pool texts;
    struct map properties; /* from the id of a name in `texts` to that of its value, plus one */
    device_apps apps;
    device_processes earlier_processes; /* pids and CPU times alone */
    int64_t earlier_listing_ns;
};

/* A channel to the device that is not yet connected. */
static inline struct channel device_channel(const struct device *device) {
    return (struct channel){-1, device->id, {device->options.cancel}};
}

PRINTF_LIKE(2) void device_notify(const struct device *device, const char *format, ...);
/* The first member of each kind of stream. */
struct device_stream {
    const struct stream_operations *operations;
    struct channel channel; /* takes the command's input */
    struct cancel *cancel;
    int status;
};

struct stream_operations {
    enum device_event (*read)(struct device_stream *stream, struct buffer *output,
                              struct buffer *errors, int64_t deadline_ns, struct error *error);
    bool (*write)(struct device_stream *stream, const void *bytes, size_t size,
                  struct error *error);
    bool (*end_input)(struct device_stream *stream, struct error *error);
    /* Releases what the kind added, once the channel is closed. */
    void (*release)(struct device_stream *stream);
};

/* How long a command may say nothing. */
int64_t device_silence_limit_ns(const struct device *device);
/* Fails with what a command wrote to its standard error, or else with its status. */
bool device_report_failure(const struct device *device, struct buffer *errors, int status,
                           struct error *error);

/* Runs a script here, or through the user's ssh. */
struct device_stream *child_start(struct device *device, const char *script, struct error *error);

/* Takes over `id` and `problem`. */
void device_entries_add(device_entries *entries, enum device_kind kind, char *id, const char *state,
                        const char *model, char *problem);

/* Appends the processes in this machine's /proc, with their verdicts. */
void procfs_list_local(device_processes *processes);
/* Appends those in a device's /proc, read through its shell. */
bool procfs_list_remote(struct device *device, device_processes *processes, struct error *error);

/* Gives a process on a phone its package and its verdict. */
void apps_judge_process(const struct device_description *description, const device_apps *apps,
                        struct device_process *process);
