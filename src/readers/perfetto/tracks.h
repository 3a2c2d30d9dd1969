/* Takes events in any order, and keeps the timeline sorted.
 *
 * Nothing waits in a window for what might still come: an event that is in order for its track goes
 * straight in. A late one is set aside until the next settling, which takes the track back to that
 * moment and replays it. So the timeline is always that of all events so far, stably sorted by
 * time, however the input was cut, and an ordered trace is never held twice. */
#pragma once

#include "readers/perfetto/stream.h"

/* What makes a track the same one. */
struct track_key {
    enum stream_kind kind;
    string_id name;
    thread_id thread;
    process_id process;
    uint32_t cpu_plus_one;
    uint32_t source; /* enum track_source */
    uint64_t id;     /* within the source */
};

enum track_source {
    SOURCE_SYSTEM,
    SOURCE_ATRACE_NAME,
    SOURCE_ATRACE_TRACK,
    SOURCE_UUID,
    SOURCE_PARENT_UUID,
    SOURCE_LEGACY_EVENT,
};

struct tracks {
    struct profile *profile;
    VECTOR(struct keyed_stream) streams;
    struct map indexes; /* by the key's hash; index + 1 */
    VECTOR(struct stream *) unsettled;
    struct nesting_faults faults;
    /* Before this the kernel's events are not there for every CPU, and are left out. */
    int64_t kernel_start_ns, settled_kernel_start_ns;
    int64_t early_kernel_count;
    uint64_t added_count, replayed_count;
};

void tracks_free(struct tracks *tracks);

/* These add the stream on first use. It never moves. */
struct stream *tracks_find(struct tracks *tracks, struct track_key key);
struct stream *tracks_find_counter(struct tracks *tracks, struct track_key key, const char *name,
                                   const char *unit, enum counter_role role);
struct stream *tracks_stream(const struct tracks *tracks, uint32_t id);

static inline void tracks_add(struct tracks *tracks, struct stream *stream,
                              const struct event *event) {
    if (event->is_from_kernel) {
        if (event->time_ns < tracks->kernel_start_ns) {
            tracks->early_kernel_count++;
            return;
        }
        stream->is_from_kernel = true;
    }
    tracks->added_count++;
    if (!stream->late.count && !(stream->count && event_precedes(event, &stream->last))) {
        stream_apply(stream, tracks->profile, &tracks->faults, event);
        return;
    }
    if (!stream->late.count)
        vector_push(&tracks->unsettled, stream);
    vector_push(&stream->late, *event);
}

void tracks_add_value(struct tracks *tracks, struct stream *stream, int64_t time_ns, double value);
/* A line with no priority is information. */
void tracks_add_log(struct tracks *tracks, struct log_line line);

/* Puts late events in their place and restates the findings. Before the end, it may leave that to
 * a later call when replaying has grown dear. */
void tracks_settle(struct tracks *tracks, bool is_end);
/* Widens the profile's span to every event but log lines, which can be far older than the capture.
 */
void tracks_note_times(const struct tracks *tracks);
