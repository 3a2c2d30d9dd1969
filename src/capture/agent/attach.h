/* Loads the agent into a process that is running. There is nothing to undo afterwards: once the
 * agent is told to stop, its functions only pass calls on. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* `settings` is as in AGENT_VARIABLE. The error completes "cannot attach to the process: ". */
bool attach_load_agent(pid_t pid, const char *library, const char *settings, struct error *error);
