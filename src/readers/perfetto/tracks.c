#include "readers/perfetto/tracks.h"

#include <math.h>
#include <string.h>

#include "base/runs.h"
#include "readers/perfetto/problems.h"

/* A trace that is far out of order could be replayed whole after every piece. */
enum {
    FREE_REPLAYS = 1 << 20,
    REPLAYS_PER_EVENT = 2,
};

struct keyed_stream {
    struct track_key key;
    struct stream *stream;
};

_Static_assert(sizeof(struct track_key) == 32, "a key has no padding, so that it can be hashed");

void tracks_free(struct tracks *tracks) {
    vector_each (entry, &tracks->streams)
        stream_free(entry->stream);
    vector_free(&tracks->streams);
    map_free(&tracks->indexes);
    vector_free(&tracks->unsettled);
}

struct stream *tracks_find(struct tracks *tracks, struct track_key key) {
    /* Keys whose hashes collide take the following ones. */
    for (uint64_t hash = pool_hash_bytes(&key, sizeof key);; hash++) {
        uint32_t *index = map_insert(&tracks->indexes, hash);
        if (!*index) {
            struct track track = {
                .name = key.name, key.thread, key.process, (int32_t)(key.cpu_plus_one - 1)};
            vector_push(&tracks->streams,
                        (struct keyed_stream){
                            key, stream_create(&tracks->profile->timeline, key.kind, track)});
            *index = vector_last(&tracks->streams).stream->id = (uint32_t)tracks->streams.count;
            if (key.process && !key.thread && key.kind != STREAM_COUNTER)
                tasks_add_main_thread(&tracks->profile->tasks, key.process);
        }
        if (memcmp(&tracks->streams.items[*index - 1].key, &key, sizeof key) == 0)
            return tracks->streams.items[*index - 1].stream;
    }
}

struct stream *tracks_stream(const struct tracks *tracks, uint32_t id) {
    return tracks->streams.items[id - 1].stream;
}

struct stream *tracks_find_counter(struct tracks *tracks, struct track_key key, const char *name,
                                   const char *unit, enum counter_role role) {
    struct profile *profile = tracks->profile;
    size_t known_count = tracks->streams.count;
    key.kind = STREAM_COUNTER;
    key.name = profile_intern(profile, name);
    struct stream *stream = tracks_find(tracks, key);
    if (tracks->streams.count > known_count) {
        profile->timeline.tracks.items[stream->track].unit = profile_intern(profile, unit);
        profile->timeline.tracks.items[stream->track].role = role;
    }
    return stream;
}

void tracks_add_value(struct tracks *tracks, struct stream *stream, int64_t time_ns, double value) {
    if (isfinite(value))
        tracks_add(tracks, stream, &(struct event){time_ns, .value = value, .kind = EVENT_VALUE});
    else
        problems_add(tracks->profile, PROBLEM_MALFORMED_EVENT, 1);
}

void tracks_add_log(struct tracks *tracks, struct log_line line) {
    enum {
        PRIORITY_VERBOSE = 2,
        PRIORITY_INFO = 4,
        PRIORITY_FATAL = 7
    };
    uint8_t priority =
        line.priority < PRIORITY_VERBOSE ? PRIORITY_INFO : MIN(line.priority, PRIORITY_FATAL);
    tracks_add(tracks, tracks_find(tracks, (struct track_key){STREAM_LOG}),
               &(struct event){line.time_ns, .log = {line.thread, priority, line.buffer},
                               .name = line.tag, .arguments = line.message, .kind = EVENT_LOG});
}

static bool is_earlier(const void *first, const void *second) {
    return event_precedes(first, second);
}

static void sort_events(event_list *list) {
    event_list spare = {0};
    runs_sort(list, &spare, is_earlier);
    vector_free(&spare);
}

static void replay_one(struct tracks *tracks, struct stream *stream, const struct event *event) {
    if (event->is_from_kernel && event->time_ns < tracks->kernel_start_ns)
        tracks->early_kernel_count++;
    else
        stream_apply(stream, tracks->profile, &tracks->faults, event);
}

/* Takes back events until one does not follow the earliest late one, then merges the two lists. */
static void replay(struct tracks *tracks, struct stream *stream, bool from_start) {
    event_list *late = &stream->late, undone = {0};
    sort_events(late);
    while (stream->count &&
           (from_start || !undone.count || event_precedes(late->items, &vector_last(&undone))))
        vector_push(&undone, stream_undo(stream, tracks->profile, &tracks->faults));
    tracks->replayed_count += undone.count;
    for (size_t next = 0; undone.count || next < late->count;) {
        bool takes_late =
            !undone.count ||
            (next < late->count && event_precedes(&late->items[next], &vector_last(&undone)));
        replay_one(tracks, stream,
                   takes_late ? &late->items[next++] : &undone.items[--undone.count]);
    }
    vector_free(&undone);
    vector_free(late);
    tracks->profile->timeline.rewrites++;
}

static void replay_all(struct tracks *tracks) {
    vector_each (stream, &tracks->unsettled)
        replay(tracks, *stream, false);
    tracks->unsettled.count = 0;
    if (tracks->settled_kernel_start_ns == tracks->kernel_start_ns)
        return;
    tracks->settled_kernel_start_ns = tracks->kernel_start_ns;
    vector_each (entry, &tracks->streams)
        if (entry->stream->is_from_kernel && entry->stream->first_ns < tracks->kernel_start_ns)
            replay(tracks, entry->stream, true);
}

static void restate(struct profile *profile, const char *id, enum severity severity, int64_t count,
                    const char *message) {
    health_remove(&profile->health, id);
    health_add(&profile->health, id, severity, count, "%s", message);
}

static void restate_findings(struct tracks *tracks, bool is_end) {
    struct profile *profile = tracks->profile;
    restate(profile, "unmatched-slice-ends", SEVERITY_NOTE, tracks->faults.unmatched_ends,
            "Slices end that never began, and are not shown. They began before the capture, unless "
            "the program ends more slices than it begins.");
    restate(profile, "slices-too-deep", SEVERITY_LOSS, tracks->faults.too_deep,
            "Slices nested more than 65,536 deep are not shown. Look for a slice that the program "
            "never ends.");
    restate(profile, "early-kernel-events", SEVERITY_NOTE, tracks->early_kernel_count,
            "Kernel events from before every CPU was being recorded are left out, because they "
            "would give wrong states. If the buffer wrapped, a larger one keeps more.");
    if (!is_end)
        return;
    int64_t open_count = 0;
    vector_each (entry, &tracks->streams)
        open_count += stream_open_slice_count(entry->stream);
    restate(profile, "unfinished-slices", SEVERITY_NOTE, open_count,
            "Slices had not ended when the capture did, and are left out of slice totals. Record "
            "for longer, unless the program never ends them.");
}

void tracks_settle(struct tracks *tracks, bool is_end) {
    struct profile *profile = tracks->profile;
    if (is_end || tracks->replayed_count < FREE_REPLAYS + REPLAYS_PER_EVENT * tracks->added_count)
        replay_all(tracks);
    restate_findings(tracks, is_end);
    vector_each (track, &profile->timeline.tracks)
        if (track->thread)
            track->process = profile->tasks.threads.items[track->thread].process;
    if (profile->timeline.slice_count && !profile_find_metric(profile, "slice-time"))
        profile_add_metric(profile, (struct metric){"slice-time", "ns", METRIC_SLICES});
}

void tracks_note_times(const struct tracks *tracks) {
    vector_each (entry, &tracks->streams) {
        const struct stream *stream = entry->stream;
        if (stream->count && stream->kind != STREAM_LOG) {
            profile_note_time(tracks->profile, stream->first_ns);
            profile_note_time(tracks->profile, stream->last.time_ns);
        }
    }
}
