/* The data sources of a Perfetto config. */
#pragma once

#include "base/arena.h"
#include "capture/android/plan.h"
#include "trace_config.pb-c.h"

/* Adds the plan's buffers and sources. They live in the arena. */
void config_sources_add(Config__Trace *trace, const struct android_plan *plan, struct arena *arena);

/* Sets an optional number or switch of a message. */
#define CONFIG_SET(message, field, value)                                                          \
    ((message)->has_##field = true, (message)->field = (value))
