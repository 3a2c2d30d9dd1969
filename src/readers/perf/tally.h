/* A recording's samples, sorted into tables and metrics: one for each event, `samples` for the
 * busiest, and `off-cpu` for the waits that simpleperf's --trace-offcpu marks. */
#pragma once

#include "model/profile.h"

enum {
    TALLY_MOST_EVENTS = 4096
};

struct tally_event {
    string_id name;    /* without modifiers */
    string_id variant; /* used instead when two events share a name */
    int64_t period_ns; /* 0 when unknown */
    bool is_untimed;
    /* The rest is the tally's. */
    bool marks_waits, periods_vary;
    struct samples *samples;
    const char *metric;
    int64_t sample_count, first_period;
};

/* Zeroed but for `profile` is empty. Events are described before their first sample. */
struct tally {
    struct profile *profile;
    VECTOR(struct tally_event) events;
    bool traces_waits;
    /* The sample that starts a wait is also one of the first event's, with no weight. */
    bool counts_waits_as_samples;
    VECTOR(struct open_wait) waits; /* by thread */
};

/* Names the event as a recorder spelled it, such as "cpu-clock:u". */
void tally_name_event(struct tally *tally, size_t event, const char *name);
/* `cpu` is UINT32_MAX when it is unknown. */
void tally_add(struct tally *tally, size_t event, struct sample row, uint64_t period, uint32_t cpu);
/* The thread is running again. */
void tally_end_wait(struct tally *tally, thread_id thread, int64_t time_ns);
/* Points `samples` and the default metric at the event that is the busiest so far. */
void tally_choose_main(struct tally *tally);
void tally_finish(struct tally *tally);
bool tally_is_empty(const struct tally *tally);
void tally_free(struct tally *tally);
