/* What to ask of perf_event_open: the best that this kernel allows of what the options want. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct capture_options;

/* How a sample starts. A call chain follows, and perhaps registers and a stack. */
struct sample_head {
    struct perf_event_header header;
    uint64_t address;
    uint32_t pid, tid;
    uint64_t time_ns, id;
    uint32_t cpu, reserved;
    uint64_t period;
};

struct event_choice {
    struct perf_event_attr attr; /* disabled, and timed on CLOCK_MONOTONIC */
    int64_t frequency_hz;
    bool is_denied; /* after a failure: this process may not use perf events at all */
};

bool event_choice_make(struct event_choice *choice, const struct capture_options *options,
                       struct error *error);
/* Chooses how much stack each sample copies, unless `asked_bytes` says. */
void event_choice_size_stack(struct event_choice *choice, int64_t asked_bytes, size_t ring_bytes);

/* Returns the event's descriptor, or -1 with errno set. */
int event_choice_open(const struct perf_event_attr *attr, pid_t pid, int cpu);
/* Whether such an errno means a lack of permission. */
bool event_choice_is_refusal(int cause);
