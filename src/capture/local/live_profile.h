/* A profile that a backend fills while it records, and that is moved into the capture's file as it
 * grows. Lines and inlined calls are looked up on another thread, and follow as later packets. One
 * thread at a time uses it. */
#pragma once

#include "capture/backend.h"
#include "export/perfetto_writer.h"
#include "symbols/binaries.h"

struct live_profile {
    struct profile *profile;
    struct binaries *binaries; /* for the backend's own unwinding and names */
    struct perfetto_writer *writer;
    struct buffer packets; /* the backend may add its own, which the next flush writes */
    struct recorder *recorder;
    struct namer *namer;
};

/* The offset takes the profile's times to CLOCK_BOOTTIME. */
struct live_profile *live_profile_create(struct recorder *recorder, int64_t clock_offset_ns);
void live_profile_free(struct live_profile *live);

/* Lets the lookup use a file that may be deleted or in another mount namespace. It copies `fd`.
 * `live` is a struct live_profile. */
void live_profile_offer_file(void *live, int fd, const char *path, int64_t pid);
/* Writes what is new and drops the rows. Fails as recorder_append() does. */
bool live_profile_flush(struct live_profile *live);
/* Flushes, gives the last lookups some seconds, and tells the user of the profile's findings. */
void live_profile_finish(struct live_profile *live);
