/* Gets the agent into the target: through the environment of a program that is launched, or by
 * attaching to processes that are running. */
#pragma once

#include "agent/protocol.h"
#include "capture/backend.h"

/* From a backend's `open` and `attach`. Each does nothing for the other kind of target. */
bool preload_into_launch(struct recorder *recorder, const struct agent_settings *settings,
                         struct error *error);
/* It fails when no process could be attached to. Those that could not are added to `failures`. */
bool preload_into_running(struct recorder *recorder, const struct agent_settings *settings,
                          findings *failures, struct error *error);
