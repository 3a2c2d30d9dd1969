/* Turns the kernel's perf records into samples of a profile: puts them in order of time, follows
 * threads and mappings across fork and exec, and unwinds copied stacks. The perf.data readers and
 * the local sampler share it. Only the thread that owns the profile may call it.
 *
 * Each event that has samples gets a table of SAMPLES_CPU whose column 0 is the period. Modules,
 * frames, callsites and threads are only ever appended, so a recorder can write out what is new
 * and then call samples_clear(). */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/profile.h"
#include "readers/perf/images.h"

struct perf_session;

/* The profile and `binaries` outlive the result. */
struct perf_session *perf_session_create(struct profile *profile, struct binaries *binaries,
                                         enum images_origin origin);
void perf_session_free(struct perf_session *session);
struct images *perf_session_images(const struct perf_session *session);

/* Returns the event's index. Its metric is named after its type and config. */
size_t perf_session_add_event(struct perf_session *session, const struct perf_event_attr *attr);
/* The event's table; NULL until it has a sample. */
struct samples *perf_session_samples(const struct perf_session *session, size_t event);

/* Reads the names, threads and mappings of a process that was running before the events were
 * opened. */
void perf_session_add_running(struct perf_session *session, int64_t pid);

/* Copies whole records, one or many, which wait for their turn. */
void perf_session_queue(struct perf_session *session, const uint8_t *records, size_t size);
/* Applies the records up to this time, which no later one may precede. */
void perf_session_release(struct perf_session *session, int64_t until_ns);
/* Applies all that wait. Both bring the profile's health up to date. */
void perf_session_finish(struct perf_session *session);
