/* The library that is loaded into a profiled program.
 *
 * Its code runs inside malloc, in signal handlers and between fork and exec. So it never allocates
 * from the heap and takes no lock, and it enters the kernel through syscall(), since libc's
 * wrappers are cancellation points and other libraries may interpose them. */
#pragma once

#include <stdbool.h>

#include "agent/protocol.h"

#define EXPORTED __attribute__((visibility("default")))
/* Other models of thread-local storage allocate on first use. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zero until the agent has started. */
extern struct agent_settings agent_settings;

/* Whether a recorder is listening to this process. Starts the agent, or connects a new child, when
 * that is due. Leaves errno alone. */
bool agent_is_recording(void);

/* Zeroed pages that cost nothing until they are used, and that a forked child finds zeroed again,
 * even when no fork handler ran. NULL on failure. */
void *agent_map_private(size_t size);
/* Zeroes such pages. Other threads may be using them. */
void agent_wipe(void *pages, size_t size);

int64_t agent_clock_ns(void);
