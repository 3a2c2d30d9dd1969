/* Writes the events of one track into the timeline, in order of time, and can take them back. */
#pragma once

#include "readers/perfetto/overlaps.h"

enum stream_kind {
    STREAM_SLICES,
    STREAM_OVERLAPPING_SLICES,
    STREAM_COUNTER,
    STREAM_THREAD_STATE,
    STREAM_CPU,
    STREAM_LOG, /* has no track */
};

/* A waking that changed nothing. An earlier event that comes late can still make it count. */
struct idle_waking {
    int64_t time_ns;
    thread_id waker;
    uint32_t state_count; /* of the track at that moment */
};

struct stream {
    enum stream_kind kind;
    uint32_t id; /* from 1, for maps */
    track_id track;
    bool is_from_kernel; /* some of its events are */
    size_t count;        /* of the events applied */
    int64_t first_ns;
    struct event last; /* only its time and rank are kept */
    event_list late;   /* not yet applied */
    union {
        struct nesting nesting;
        struct overlaps overlaps;
        VECTOR(struct idle_waking) idle_wakings;
    };
};

/* `track` gives the name and the owner. */
struct stream *stream_create(struct timeline *timeline, enum stream_kind kind, struct track track);
void stream_free(struct stream *stream);

/* The event must not precede the last one. */
void stream_apply(struct stream *stream, struct profile *profile, struct nesting_faults *faults,
                  const struct event *event);
/* Takes back the last event, of which there must be one. */
struct event stream_undo(struct stream *stream, struct profile *profile,
                         struct nesting_faults *faults);

/* For a description that comes after the first events. A name of 0 keeps the present one. */
void stream_describe(struct stream *stream, struct timeline *timeline, string_id name,
                     thread_id thread, process_id process);
int64_t stream_open_slice_count(const struct stream *stream);
