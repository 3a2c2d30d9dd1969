/* What the agent needs to know of program files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Why the loader will not preload the agent into this program, or into the interpreter of this
 * script, as words that follow its name: "is statically linked". NULL when nothing is in the way.
 */
const char *programs_find_obstacle(const char *path);

/* The virtual address of what an open ELF file exports under this name; 0 when it does not. */
uint64_t programs_find_export(int fd, const char *name);
