/* Takes call stacks, with no need of frame pointers. The agent's own frames are left out. */
#pragma once

#include <signal.h>

#include "agent/agent.h"

bool stack_start(void);

/* Sends a record of `fields` and then the calling thread's stack. A signal handler passes the
 * context that it `interrupted`, and never waits for room. It may change errno. */
bool stack_send(enum agent_record kind, const void *fields, size_t size,
                const ucontext_t *interrupted);
