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
