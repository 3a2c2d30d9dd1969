#include "readers/perfetto/atrace.h"

#include <string.h>

#include "base/text.h"

struct text {
    const char *start;
    size_t length;
};

struct mark {
    struct threads *threads;
    thread_id writer;
    int64_t pid;
    struct text rest; /* after the phase and the pid */
    struct event event;
};

/* Takes what comes before the first bar, or all of it. */
static struct text take_first(struct text *rest) {
    const char *bar = memchr(rest->start, '|', rest->length);
    struct text part = {rest->start, bar ? (size_t)(bar - rest->start) : rest->length};
    size_t taken = part.length + (bar != NULL);
    *rest = (struct text){rest->start + taken, rest->length - taken};
    return part;
}

/* Takes what comes after the last bar, or all of it. Names may hold bars themselves. */
static struct text take_last(struct text *rest) {
    const char *bar = memrchr(rest->start, '|', rest->length);
    const char *start = bar ? bar + 1 : rest->start;
    struct text part = {start, rest->length - (size_t)(start - rest->start)};
    rest->length -= part.length + (bar != NULL);
    return part;
}

static bool parse_integer(struct text text, int64_t *value) {
    bool is_negative = text.length && *text.start == '-';
    uint64_t sum = 0;
    for (size_t i = is_negative; i < text.length; i++) {
        if (text.start[i] < '0' || text.start[i] > '9')
            return false;
        sum = sum * 10 + (uint64_t)(text.start[i] - '0');
    }
    *value = (int64_t)(is_negative ? -sum : sum);
    return text.length > (size_t)is_negative;
}

static string_id intern(const struct mark *mark, struct text text) {
    struct profile *profile = mark->threads->profile;
    return text.length ? pool_intern(&profile->strings, text.start, text.length)
                       : profile_intern(profile, "[empty slice name]");
}

static struct track_key process_key(const struct mark *mark, enum stream_kind kind, string_id name,
                                    enum track_source source) {
    struct tasks *tasks = &mark->threads->profile->tasks;
    return (struct track_key){
        kind, name, .process = mark->pid ? tasks_process(tasks, mark->pid) : 0, .source = source};
}

static bool add_to_thread(struct mark *mark, enum event_kind kind) {
    mark->event.kind = kind;
    mark->event.name = kind == EVENT_END ? 0 : intern(mark, mark->rest);
    threads_place(mark->threads, mark->writer, mark->pid);
    tracks_add(mark->threads->tracks, threads_slices(mark->threads, mark->writer), &mark->event);
    return true;
}

/* On the track that the mark names, or else on one that has the slice's name. */
static bool add_to_process(struct mark *mark, enum event_kind kind, enum track_source source) {
    struct tracks *tracks = mark->threads->tracks;
    struct text track = source == SOURCE_ATRACE_TRACK ? take_first(&mark->rest) : (struct text){0};
    int64_t cookie = INT64_MIN;
    if (kind != EVENT_INSTANT && !parse_integer(take_last(&mark->rest), &cookie))
        return false;
    mark->event.kind = kind;
    mark->event.cookie = (uint64_t)cookie;
    mark->event.name = intern(mark, mark->rest);
    string_id track_name = track.start ? intern(mark, track) : mark->event.name;
    tracks_add(
        tracks,
        tracks_find(tracks, process_key(mark, STREAM_OVERLAPPING_SLICES, track_name, source)),
        &mark->event);
    return true;
}

static bool parse_value(struct text text, double *value) {
    char *end;
    *value = strtod(text.start, &end);
    return text.length && end == text.start + text.length && __builtin_isfinite(*value);
}

static bool add_value(struct mark *mark) {
    struct tracks *tracks = mark->threads->tracks;
    /* A category may follow the value. */
    struct text whole = mark->rest, name = take_first(&mark->rest);
    if (!parse_value(take_first(&mark->rest), &mark->event.value)) {
        if (!parse_value(take_last(&whole), &mark->event.value))
            return false;
        name = whole;
    }
    mark->event.kind = EVENT_VALUE;
    tracks_add(tracks,
               tracks_find(tracks, process_key(mark, STREAM_COUNTER, intern(mark, name),
                                               SOURCE_ATRACE_NAME)),
               &mark->event);
    return true;
}

bool atrace_read(struct threads *threads, thread_id writer, int64_t time_ns, const char *text) {
    struct mark mark = {threads, writer, .rest = {text, strlen(text)},
                        .event = {time_ns, .is_from_kernel = true}};
    while (mark.rest.length &&
           (text[mark.rest.length - 1] == '\n' || text[mark.rest.length - 1] == '\r'))
        mark.rest.length--;
    if (take_first(&mark.rest).length != 1)
        return text_starts_with(text, "trace_event_clock_sync:");
    if (!parse_integer(take_first(&mark.rest), &mark.pid) && *text != 'E')
        return false;
    switch (*text) {
    case 'B':
        return add_to_thread(&mark, EVENT_BEGIN);
    case 'E':
        return add_to_thread(&mark, EVENT_END);
    case 'I':
        return add_to_thread(&mark, EVENT_INSTANT);
    case 'S':
        return add_to_process(&mark, EVENT_BEGIN_ONCE, SOURCE_ATRACE_NAME);
    case 'F':
        return add_to_process(&mark, EVENT_END, SOURCE_ATRACE_NAME);
    case 'G':
        return add_to_process(&mark, EVENT_BEGIN, SOURCE_ATRACE_TRACK);
    case 'H':
        return add_to_process(&mark, EVENT_END, SOURCE_ATRACE_TRACK);
    case 'N':
        return add_to_process(&mark, EVENT_INSTANT, SOURCE_ATRACE_TRACK);
    case 'C':
        return add_value(&mark);
    default:
        return false;
    }
}
