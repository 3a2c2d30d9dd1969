/* The kernel's generic events, as simpleperf spells them. */
#pragma once

#include <linux/perf_event.h>

/* NULL for an event that only its recorder can name. The caller frees the result. */
char *event_generic_name(const struct perf_event_attr *attr);
