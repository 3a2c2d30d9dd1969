/* Everything that is known about one capture. One thread owns a profile: it both feeds the reader
 * and runs the queries, so nothing here is locked. Only the texts of `strings` may be shared. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/pool.h"
#include "model/health.h"
#include "model/heap.h"
#include "model/samples.h"
#include "model/stacks.h"
#include "model/tasks.h"
#include "model/timeline.h"

/* Something that the file says of itself, such as "device" or "command". */
struct fact {
    string_id key, value;
};

struct profile {
    const char *format; /* the reader's name */
    struct pool strings;
    struct stacks stacks;
    struct tasks tasks;
    struct timeline timeline;
    VECTOR(struct samples *) tables;
    VECTOR(struct metric) metrics;
    /* The metric to open on. When NULL: unreleased-bytes, else the first that has rows. */
    const char *default_metric;
    struct samples *heap, *heap_peaks; /* NULL until there is a dump */
    VECTOR(struct heap_dump) heap_dumps;
    VECTOR(struct fact) facts;
    findings health;
    /* The span of the capture, on its own clock. Readers widen it with profile_note_time(). */
    bool has_time;
    int64_t start_ns, end_ns;
    int64_t stated_duration_ns; /* of a format whose rows have no time */
};

struct profile *profile_create(void);
void profile_free(struct profile *profile);

/* The table belongs to the profile, and never moves. */
struct samples *profile_add_samples(struct profile *profile, enum samples_kind kind,
                                    size_t column_count);
/* Copies the name and the unit. A metric that has this name already is replaced. */
void profile_add_metric(struct profile *profile, struct metric metric);
/* Valid until the next metric is added; NULL when there is none. */
const struct metric *profile_find_metric(const struct profile *profile, const char *name);
const struct metric *profile_default_metric(const struct profile *profile);

void profile_set_fact(struct profile *profile, const char *key, const char *value);
/* "" when the file does not say. */
const char *profile_fact(const struct profile *profile, const char *key);

static inline void profile_note_time(struct profile *profile, int64_t time_ns) {
    profile->start_ns = profile->has_time ? MIN(profile->start_ns, time_ns) : time_ns;
    profile->end_ns = profile->has_time ? MAX(profile->end_ns, time_ns) : time_ns;
    profile->has_time = true;
}

int64_t profile_duration_ns(const struct profile *profile);

static inline const char *profile_text(const struct profile *profile, string_id id) {
    return pool_text(&profile->strings, id);
}

static inline string_id profile_intern(struct profile *profile, const char *text) {
    return pool_intern_text(&profile->strings, text);
}
