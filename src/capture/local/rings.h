/* The kernel's ring buffers, one for each CPU, and a thread that does nothing but empty them into
 * a queue in memory. So unwinding and a slow disk cost no records until that queue is full. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct rings;

/* A sample is `fixed_bytes` of header and plain fields and a call chain. If it has user registers,
 * a user stack follows them, and the queue leaves out the unused part of that. */
struct rings_layout {
    size_t fixed_bytes;
    size_t register_count;
};

struct rings *rings_create(struct rings_layout layout);
/* Maps the ring of an event, whose descriptor it takes over either way. Fails with errno set. */
bool rings_add(struct rings *rings, int fd, size_t size_bytes);
bool rings_start(struct rings *rings, struct error *error);
/* Empties the rings a last time, and ends the thread. */
void rings_stop(struct rings *rings);
void rings_free(struct rings *rings);

struct rings_batch {
    struct buffer records;
    int64_t taken_ns; /* on CLOCK_MONOTONIC: every record published before it has been given */
    int64_t dropped_samples; /* because the queue was full */
};

/* Replaces the batch with what has been queued. */
void rings_take(struct rings *rings, struct rings_batch *batch);
/* Readable when there is something to take that should not wait, for poll(). */
int rings_ready_fd(const struct rings *rings);
