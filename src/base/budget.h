/* A limit on this process's memory, so that a huge or hostile file ends in a message and not in the
 * kernel's choice of a process to kill. It is no resource limit, so no child inherits it. */
#pragma once

#include "base/error.h"

/* From now on, the program ends as in memory_give_up() once it holds more than STACKTOP_MEMORY, or
 * else most of what the machine or its cgroup had free. Fails when that variable is not a size.
 * Calling it again is harmless. */
bool budget_enforce(struct error *error);
