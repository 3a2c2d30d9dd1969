#include "readers/perfetto/stream.h"

struct stream *stream_create(struct timeline *timeline, enum stream_kind kind, struct track track) {
    static const enum track_kind track_kinds[] = {
        [STREAM_SLICES] = TRACK_SLICES,   [STREAM_OVERLAPPING_SLICES] = TRACK_SLICES,
        [STREAM_COUNTER] = TRACK_COUNTER, [STREAM_THREAD_STATE] = TRACK_THREAD_STATE,
        [STREAM_CPU] = TRACK_CPU,
    };
    struct stream *stream = memory_zeroed(1, sizeof *stream);
    stream->kind = kind;
    if (kind != STREAM_LOG) {
        track.kind = track_kinds[kind];
        stream->track = timeline_add_track(timeline, track);
    }
    if (kind == STREAM_SLICES)
        stream->nesting.track = stream->track;
    if (kind == STREAM_OVERLAPPING_SLICES)
        overlaps_init(&stream->overlaps, stream->track);
    return stream;
}

void stream_free(struct stream *stream) {
    if (stream->kind == STREAM_SLICES)
        nesting_free(&stream->nesting);
    else if (stream->kind == STREAM_OVERLAPPING_SLICES)
        overlaps_free(&stream->overlaps);
    else
        vector_free(&stream->idle_wakings);
    vector_free(&stream->late);
    free(stream);
}

static bool can_run(const struct track *track) {
    enum thread_state state =
        track->states.count ? vector_last(&track->states).state : STATE_UNKNOWN;
    return state == STATE_RUNNING || state == STATE_RUNNABLE;
}

static void apply_state(struct stream *stream, struct timeline *timeline,
                        const struct event *event) {
    struct track *track = &timeline->tracks.items[stream->track];
    if (event->kind == EVENT_WAKING && can_run(track)) {
        vector_push(&stream->idle_wakings,
                    (struct idle_waking){event->time_ns, event->change.thread,
                                         (uint32_t)track->states.count});
        return;
    }
    vector_push(&track->states,
                (struct state_change){event->time_ns, event->change.thread, event->change.cpu,
                                      event->change.state, event->kind == EVENT_WAKING});
    timeline->sched_switch_count +=
        stream->kind == STREAM_CPU && event->change.state != STATE_UNKNOWN;
}

static struct event undo_state(struct stream *stream, struct timeline *timeline) {
    struct track *track = &timeline->tracks.items[stream->track];
    if (stream->idle_wakings.count &&
        vector_last(&stream->idle_wakings).state_count == track->states.count) {
        struct idle_waking waking = stream->idle_wakings.items[--stream->idle_wakings.count];
        return (struct event){waking.time_ns, .change = {waking.waker, 0, STATE_RUNNABLE},
                              .kind = EVENT_WAKING, .is_from_kernel = true};
    }
    struct state_change change = track->states.items[--track->states.count];
    timeline->sched_switch_count -= stream->kind == STREAM_CPU && change.state != STATE_UNKNOWN;
    return (struct event){change.time_ns, .change = {change.thread, change.cpu, change.state},
                          .kind = change.is_waking ? EVENT_WAKING : EVENT_STATE,
                          .is_from_kernel = true};
}

void stream_apply(struct stream *stream, struct profile *profile, struct nesting_faults *faults,
                  const struct event *event) {
    struct timeline *timeline = &profile->timeline;
    if (!stream->count++)
        stream->first_ns = event->time_ns;
    stream->last.time_ns = event->time_ns;
    stream->last.rank = event->rank;
    switch (stream->kind) {
    case STREAM_SLICES:
        nesting_apply(&stream->nesting, profile, faults, event);
        break;
    case STREAM_OVERLAPPING_SLICES:
        overlaps_apply(&stream->overlaps, profile, faults, event);
        break;
    case STREAM_COUNTER:
        vector_push(&timeline->tracks.items[stream->track].values,
                    (struct counter_value){event->time_ns, event->value});
        timeline->counter_value_count++;
        break;
    case STREAM_THREAD_STATE:
    case STREAM_CPU:
        apply_state(stream, timeline, event);
        break;
    case STREAM_LOG:
        vector_push(&timeline->logs,
                    (struct log_line){event->time_ns, event->log.thread, event->name,
                                      event->arguments, event->log.priority, event->log.buffer});
        break;
    }
}

struct event stream_undo(struct stream *stream, struct profile *profile,
                         struct nesting_faults *faults) {
    struct timeline *timeline = &profile->timeline;
    struct track *track = &timeline->tracks.items[stream->track];
    stream->count--;
    switch (stream->kind) {
    case STREAM_SLICES:
        return nesting_undo(&stream->nesting, profile, faults);
    case STREAM_OVERLAPPING_SLICES:
        return overlaps_undo(&stream->overlaps, profile, faults);
    case STREAM_COUNTER: {
        struct counter_value value = track->values.items[--track->values.count];
        timeline->counter_value_count--;
        return (struct event){value.time_ns, .value = value.value, .kind = EVENT_VALUE,
                              .is_from_kernel = stream->is_from_kernel};
    }
    case STREAM_LOG: {
        struct log_line line = timeline->logs.items[--timeline->logs.count];
        return (struct event){line.time_ns, .log = {line.thread, line.priority, line.buffer},
                              .name = line.tag, .arguments = line.message, .kind = EVENT_LOG};
    }
    default:
        return undo_state(stream, timeline);
    }
}

void stream_describe(struct stream *stream, struct timeline *timeline, string_id name,
                     thread_id thread, process_id process) {
    bool has_rows = stream->kind == STREAM_OVERLAPPING_SLICES;
    for (size_t row = 0; row < (has_rows ? stream->overlaps.rows.count : 1); row++) {
        struct track *track =
            &timeline->tracks
                 .items[has_rows ? stream->overlaps.rows.items[row].track : stream->track];
        track->name = name ? name : track->name;
        track->thread = thread;
        track->process = process;
    }
    timeline->rewrites++;
}

int64_t stream_open_slice_count(const struct stream *stream) {
    int64_t count = stream->kind == STREAM_SLICES ? stream->nesting.depth : 0;
    if (stream->kind == STREAM_OVERLAPPING_SLICES)
        vector_each (row, &stream->overlaps.rows)
            count += row->depth;
    return count;
}
