#include "readers/perfetto/android.h"

#include <inttypes.h>

#include "readers/perfetto/arguments.h"
#include "readers/perfetto/problems.h"

enum {
    JANK_NONE = 1,
    REPEATED_FRAME = INT32_MAX, /* in place of a stream */
};

struct frame_start {
    const char *track_name, *layer;
    int64_t cookie, token;
    int32_t pid, jank;
    uint32_t presentation;
};

/* The binary events log has arguments in place of a message. */
static string_id log_message(struct profile *profile, const Trace__AndroidLog__Event *event) {
    if (!event->n_args)
        return profile_intern(profile, event->message);
    struct buffer text = {0};
    buffer_append_text(&text, event->message ? event->message : "");
    for (size_t i = 0; i < event->n_args; i++) {
        const Trace__AndroidLog__Argument *argument = event->args[i];
        buffer_format(&text, "%s%s=", text.size ? " " : "", argument->name ? argument->name : "");
        if (argument->value_case == TRACE__ANDROID_LOG__ARGUMENT__VALUE_STRING_VALUE)
            buffer_format(&text, "\"%s\"", argument->string_value);
        else if (argument->value_case == TRACE__ANDROID_LOG__ARGUMENT__VALUE_FLOAT_VALUE)
            buffer_format(&text, "%f", (double)argument->float_value);
        else if (argument->value_case == TRACE__ANDROID_LOG__ARGUMENT__VALUE_INT_VALUE)
            buffer_format(&text, "%" PRId64, argument->int_value);
    }
    string_id message = profile_intern(profile, buffer_text(&text));
    buffer_free(&text);
    return message;
}

void android_read_log(struct android *android, const Trace__AndroidLog *log) {
    struct profile *profile = android->threads->profile;
    for (size_t i = 0; i < log->n_events; i++) {
        const Trace__AndroidLog__Event *event = log->events[i];
        int64_t time_ns =
            clocks_convert(android->clocks, 0, TRACE__CLOCK_ID__REALTIME, event->timestamp);
        /* A line can be written as its thread ends, so its time must not start a new one. */
        int32_t tid = event->tid ? event->tid : event->pid;
        thread_id thread = tid ? tasks_thread(&profile->tasks, tid) : 0;
        threads_place(android->threads, thread, event->pid);
        tracks_add_log(android->threads->tracks,
                       (struct log_line){time_ns, thread, profile_intern(profile, event->tag),
                                         log_message(profile, event),
                                         (uint8_t)MIN(event->prio, UINT8_MAX),
                                         (uint8_t)MIN(event->log_id, UINT8_MAX)});
    }
    if (log->stats)
        problems_raise(profile, PROBLEM_LOG_UNREAD, log->stats->num_failed,
                       &android->unread_log_count);
}

static string_id frame_arguments(struct profile *profile, const struct frame_start *start) {
    static const char *const presentations[] = {NULL, "on time", "late", "early", "dropped"};
    /* By bit, after the one that says there was none. */
    static const char *const janks[] = {"SurfaceFlinger Scheduling",
                                        "Prediction Error",
                                        "Display HAL",
                                        "SurfaceFlinger CPU Deadline Missed",
                                        "SurfaceFlinger GPU Deadline Missed",
                                        "App Deadline Missed",
                                        "Buffer Stuffing",
                                        "Unknown Jank",
                                        "SurfaceFlinger Stuffing",
                                        "Dropped Frame",
                                        "Non Animating",
                                        "App Resynced Jitter",
                                        "Display Not On",
                                        "Display Mode Change",
                                        "Display Power Mode Change"};
    struct buffer text = {0};
    if (start->layer)
        arguments_add_text(&text, "layer", start->layer);
    if (start->presentation && start->presentation < COUNT_OF(presentations))
        arguments_add_text(&text, "presented", presentations[start->presentation]);
    bool is_janky = false;
    for (size_t bit = 0; bit < COUNT_OF(janks); bit++) {
        if (!(start->jank & JANK_NONE << (bit + 1)))
            continue;
        if (is_janky)
            buffer_format(&text, ", %s", janks[bit]);
        else
            arguments_add_text(&text, "jank", janks[bit]);
        is_janky = true;
    }
    string_id arguments = profile_intern(profile, buffer_text(&text));
    buffer_free(&text);
    return arguments;
}

static void start_frame(struct android *android, int64_t time_ns, struct frame_start start) {
    struct profile *profile = android->threads->profile;
    struct tracks *tracks = android->threads->tracks;
    struct stream *stream = tracks_find(
        tracks,
        (struct track_key){STREAM_OVERLAPPING_SLICES, profile_intern(profile, start.track_name),
                           .process = tasks_process(&profile->tasks, start.pid)});
    map_put(&android->open_frames, (uint64_t)start.cookie, stream->id);
    char *token = memory_format("%" PRId64, start.token);
    tracks_add(tracks, stream,
               &(struct event){time_ns, .cookie = (uint64_t)start.cookie,
                               .name = profile_intern(profile, token),
                               .arguments = frame_arguments(profile, &start),
                               .kind = EVENT_BEGIN_ONCE});
    free(token);
}

/* Every layer that an app draws for one token has the same expectation, which is shown once. */
static void start_expected_surface(struct android *android, int64_t time_ns,
                                   struct frame_start start) {
    uint32_t *is_known = map_insert(&android->expected_frames,
                                    map_hash((uint64_t)start.token) + (uint32_t)start.pid);
    if (*is_known)
        map_put(&android->open_frames, (uint64_t)start.cookie, REPEATED_FRAME);
    else
        start_frame(android, time_ns, start);
    *is_known = true;
}

static struct frame_start of_display(const char *track_name,
                                     const Trace__FrameTimeline__DisplayFrame *frame) {
    return (struct frame_start){track_name,         NULL,       frame->cookie,
                                frame->token,       frame->pid, frame->jank_type,
                                frame->present_type};
}

static struct frame_start of_surface(const char *track_name,
                                     const Trace__FrameTimeline__SurfaceFrame *frame) {
    return (struct frame_start){track_name, frame->layer_name, frame->cookie,      frame->token,
                                frame->pid, frame->jank_type,  frame->present_type};
}

static void end_frame(struct android *android, int64_t time_ns, uint64_t cookie) {
    struct tracks *tracks = android->threads->tracks;
    uint32_t stream = map_remove(&android->open_frames, cookie);
    if (stream == REPEATED_FRAME)
        return;
    if (stream)
        tracks_add(tracks, tracks_stream(tracks, stream),
                   &(struct event){time_ns, .cookie = cookie, .kind = EVENT_END});
    else
        tracks->faults.unmatched_ends++;
}

void android_read_frame(struct android *android, int64_t time_ns,
                        const Trace__FrameTimeline *frame) {
    const char *expected = "Expected Timeline", *actual = "Actual Timeline";
    /* SurfaceFlinger writes such times for a frame whose fence never signalled. */
    if (time_ns <= 0 || time_ns == CLOCKS_LIMIT_NS)
        problems_add(android->threads->profile, PROBLEM_MALFORMED_EVENT, 1);
    else if (frame->expected_display_frame_start)
        start_frame(android, time_ns, of_display(expected, frame->expected_display_frame_start));
    else if (frame->actual_display_frame_start)
        start_frame(android, time_ns, of_display(actual, frame->actual_display_frame_start));
    else if (frame->expected_surface_frame_start)
        start_expected_surface(android, time_ns,
                               of_surface(expected, frame->expected_surface_frame_start));
    else if (frame->actual_surface_frame_start)
        start_frame(android, time_ns, of_surface(actual, frame->actual_surface_frame_start));
    else if (frame->frame_end)
        end_frame(android, time_ns, (uint64_t)frame->frame_end->cookie);
}

void android_free(struct android *android) {
    map_free(&android->open_frames);
    map_free(&android->expected_frames);
}
