/* Device work, each on a thread of its own, so that no device can hold up the screen or another
 * device. The screen's thread alone calls these. */
#pragma once

#include "capture/options.h"
#include "device/device.h"
#include "device/stored.h"

enum errand_kind {
    ERRAND_WATCH,     /* lists the devices again whenever they change */
    ERRAND_INSPECT,   /* describes one, and lists the traces that it holds */
    ERRAND_PROCESSES, /* describes one, and keeps listing its processes */
    ERRAND_FETCH,     /* copies a file to the data folder */
};

/* The parts that an errand's kind does not fill stay zeroed. */
struct news {
    bool has_arrived;
    char *problem;   /* NULL when all is well */
    bool is_waiting; /* the problem is something to wait for, not a failure */
    device_entries entries;

    char *model, *system, *build_type; /* NULL until the device has been described */
    struct capture_platform platform;
    stored_files files;
    device_processes processes;
    device_apps apps;

    char *fetched_path;
};

struct errand;

/* Zeroed is not ready: call errands_begin(). */
struct errands {
    struct cancel *bell; /* rung when there is news */
    VECTOR(struct errand *) dismissed;
};

void errands_begin(struct errands *errands);
/* Waits for every dismissed errand, so that their devices are free afterwards. */
void errands_end(struct errands *errands);

/* `id` and `path` are copied, and are NULL where the kind has no use for them. */
struct errand *errand_start(struct errands *errands, enum errand_kind kind, const char *id,
                            const char *path);
/* Takes in what has arrived, and says whether anything had. */
bool errand_collect(struct errand *errand);
/* Unchanged until the next errand_collect(). */
const struct news *errand_news(const struct errand *errand);
const char *errand_device(const struct errand *errand);
/* Cancels it without waiting. Takes NULL. */
void errand_dismiss(struct errands *errands, struct errand *errand);
