/* The files that a recording's processes map, and what is known of each. One set serves every
 * address space of a profile, on the thread that owns the profile. */
#pragma once

#include "model/profile.h"

struct binaries;
struct images;

enum images_origin {
    /* The processes are running now. Their files are opened through /proc, and each frame gets its
     * virtual address and its name at once. */
    IMAGES_LIVE,
    IMAGES_RECORDED,
};

/* The profile and `binaries` outlive the result. */
struct images *images_create(struct profile *profile, struct binaries *binaries,
                             enum images_origin origin);
void images_free(struct images *images);

/* Called for each file that is opened for a running process. `fd` is only lent. */
typedef void images_file_watcher(void *context, int fd, const char *path, int64_t pid);
void images_watch_files(struct images *images, images_file_watcher *opened, void *context);

/* Drops all of the profile's callsites, to bound the memory of a recorder that has written them
 * out. No sample may still refer to one. */
void images_forget_callsites(struct images *images);
