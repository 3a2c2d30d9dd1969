/* Files in memory that another program may cut short, as `cp` does to the file that it replaces.
 * What was cut off reads as zeros, where it would otherwise raise SIGBUS. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* A private, writable view, for munmap(). NULL with errno set on failure. */
void *file_map(int fd, uint64_t offset, size_t size);
/* For a handler that takes SIGBUS over: whether this was such a fault, which is now mended. */
bool file_map_mend(const siginfo_t *fault);
