/* What this machine's kernel lets this user sample, found by trying it. */
#pragma once

#include <stdbool.h>

enum host_sampling {
    HOST_OWN_PROCESSES,
    HOST_KERNEL_FRAMES,
    HOST_ALL_PROCESSES,
    HOST_HARDWARE_EVENTS,
};

/* Leaves errno set when it is refused. */
bool host_allows(enum host_sampling sampling);
