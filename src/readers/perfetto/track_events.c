#include "readers/perfetto/track_events.h"

#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "readers/perfetto/arguments.h"
#include "readers/perfetto/interned.h"
#include "readers/perfetto/problems.h"

enum {
    SCOPE_GLOBAL = 1,
    SCOPE_PROCESS = 2,
    LONGEST_CATEGORIES = 4096,
    LONGEST_COUNTER_WORD = 1024,
};

/* One event, as it is being read. */
struct item {
    struct track_events *reader;
    struct profile *profile;
    struct sequence *sequence;
    const Trace__TrackEvent *message;
    const Trace__TrackEvent__Legacy *legacy; /* never NULL */
    int64_t time_ns;
};

static string_id find_text(const struct item *item, enum sequence_table table, uint64_t iid) {
    string_id text;
    if (interned_find_optional(&item->sequence->tables[table], iid, &text))
        return text;
    problems_add(item->profile, PROBLEM_UNKNOWN_NAME, 1);
    return profile_intern(item->profile, "[unknown]");
}

static string_id name_of(const struct item *item) {
    uint64_t iid = item->message->name_iid ? item->message->name_iid : item->legacy->name_iid;
    return iid ? find_text(item, TABLE_EVENT_NAMES, iid)
               : profile_intern(item->profile, item->message->name);
}

/* Valid until the next call. */
static const char *categories_of(const struct item *item) {
    const Trace__TrackEvent *message = item->message;
    struct buffer *text = &item->reader->categories;
    text->size = 0;
    for (size_t i = 0;
         i < message->n_category_iids + message->n_categories && text->size < LONGEST_CATEGORIES;
         i++) {
        if (i)
            buffer_append_byte(text, ',');
        const char *category =
            i < message->n_category_iids
                ? profile_text(item->profile,
                               find_text(item, TABLE_CATEGORIES, message->category_iids[i]))
                : message->categories[i - message->n_category_iids];
        buffer_append(text, category, strnlen(category, LONGEST_CATEGORIES));
    }
    return buffer_text(text);
}

static void add_argument(const struct item *item, const char *key, string_id value) {
    if (value)
        arguments_add_text(&item->reader->lines, key, profile_text(item->profile, value));
}

static string_id arguments_of(const struct item *item, enum event_kind kind) {
    const Trace__TrackEvent *message = item->message;
    struct buffer *lines = &item->reader->lines;
    lines->size = 0;
    if (kind != EVENT_END && (message->n_category_iids || message->n_categories))
        arguments_add_text(lines, "category", categories_of(item));
    for (size_t i = 0; i < message->n_debug_annotations; i++)
        arguments_add_annotation(lines, item->profile, item->sequence,
                                 message->debug_annotations[i]);
    if (message->task_execution)
        add_argument(
            item, "posted from",
            find_text(item, TABLE_SOURCE_LOCATIONS, message->task_execution->posted_from_iid));
    if (message->source_case == TRACE__TRACK_EVENT__SOURCE_SOURCE_LOCATION)
        add_argument(item, "source",
                     sequence_source_location(item->profile, message->source_location));
    else if (message->source_case == TRACE__TRACK_EVENT__SOURCE_SOURCE_LOCATION_IID)
        add_argument(item, "source",
                     find_text(item, TABLE_SOURCE_LOCATIONS, message->source_location_iid));
    if (message->log_message)
        add_argument(item, "message",
                     find_text(item, TABLE_LOG_BODIES, message->log_message->body_iid));
    return lines->size
               ? pool_intern(&item->profile->strings, (const char *)lines->bytes, lines->size)
               : 0;
}

static struct event make_event(const struct item *item, enum event_kind kind) {
    return (struct event){item->time_ns, .name = kind == EVENT_END ? 0 : name_of(item),
                          .arguments = arguments_of(item, kind), .kind = kind};
}

static uint64_t uuid_of(const struct item *item) {
    return item->message->has_track_uuid ? item->message->track_uuid
                                         : item->sequence->defaults.track_uuid;
}

/* Whether the event goes by the numbers of a thread, as older ones do, rather than by a track. */
static bool has_no_track(const struct item *item) {
    const Trace__TrackEvent *message = item->message;
    if (item->legacy->has_pid_override || item->legacy->has_tid_override)
        return true;
    return !uuid_of(item) && item->sequence->thread &&
           !(message->has_track_uuid && message->has_type);
}

static struct owner owner_of(const struct item *item) {
    struct descriptors *descriptors = item->reader->descriptors;
    struct tasks *tasks = &item->profile->tasks;
    const Trace__TrackEvent__Legacy *legacy = item->legacy;
    struct owner owner = {item->sequence->thread,
                          tasks->threads.items[item->sequence->thread].process};
    if (uuid_of(item) || !has_no_track(item))
        owner = descriptors_owner(descriptors, descriptors_find(descriptors, uuid_of(item)));
    if (legacy->has_pid_override)
        owner = (struct owner){.process = tasks_process(tasks, legacy->pid_override)};
    if (legacy->has_tid_override && legacy->tid_override > 0) {
        owner.thread = tasks_thread(tasks, legacy->tid_override);
        threads_place(descriptors->threads, owner.thread,
                      tasks->processes.items[owner.process].pid);
    }
    return owner;
}

/* Sets the event's cookie too. */
static struct stream *stream_of(const struct item *item, struct event *event) {
    struct descriptors *descriptors = item->reader->descriptors;
    uint32_t scope = event->kind == EVENT_INSTANT ? item->legacy->instant_scope : 0;
    if (scope != SCOPE_GLOBAL && scope != SCOPE_PROCESS && !has_no_track(item)) {
        event->cookie = uuid_of(item);
        return descriptors_slices(descriptors, descriptors_find(descriptors, event->cookie),
                                  event->name);
    }
    struct owner owner = scope == SCOPE_GLOBAL ? (struct owner){0} : owner_of(item);
    if (owner.thread && scope != SCOPE_PROCESS)
        return threads_slices(descriptors->threads, owner.thread);
    return tracks_find(
        item->reader->tracks,
        (struct track_key){STREAM_SLICES, .process = owner.process, .source = SOURCE_LEGACY_EVENT});
}

static void add_slice(const struct item *item, enum event_kind kind) {
    struct event event = make_event(item, kind);
    tracks_add(item->reader->tracks, stream_of(item, &event), &event);
}

/* These are written as they end, so the outer of two that start together comes second. Ranks put
 * the longer first, and their ends before whatever else starts then. */
static void add_complete_slice(const struct item *item) {
    int64_t duration_us = MIN(item->legacy->duration_us, CLOCKS_LIMIT_NS / NS_PER_US);
    if (duration_us <= 0) {
        add_slice(item, duration_us ? EVENT_BEGIN : EVENT_INSTANT);
        return;
    }
    struct event begin = make_event(item, EVENT_BEGIN);
    begin.rank = (int32_t)(INT32_MAX - MIN(duration_us, INT32_MAX - 1));
    struct stream *stream = stream_of(item, &begin);
    int64_t end_ns = clocks_bound(item->time_ns + duration_us * NS_PER_US);
    tracks_add(item->reader->tracks, stream, &begin);
    tracks_add(item->reader->tracks, stream,
               &(struct event){end_ns, .cookie = begin.cookie, .rank = -1, .kind = EVENT_END});
}

/* An id pairs events within its category and scope, and a local one within its process too. */
static void add_asynchronous(const struct item *item, enum event_kind kind, bool pairs_by_name) {
    const Trace__TrackEvent__Legacy *legacy = item->legacy;
    struct tracks *tracks = item->reader->tracks;
    struct event event = make_event(item, kind);
    process_id process = owner_of(item).process;
    bool is_local = legacy->id_case == TRACE__TRACK_EVENT__LEGACY__ID_LOCAL_ID;
    const uint64_t identity[] = {legacy->unscoped_id, is_local ? process : 0,
                                 profile_intern(item->profile, categories_of(item)),
                                 profile_intern(item->profile, legacy->id_scope),
                                 pairs_by_name ? name_of(item) : 0};
    event.cookie = pool_hash_bytes(identity, sizeof identity);
    uint32_t *stream = map_insert(&item->reader->legacy_streams, event.cookie);
    if (!*stream)
        *stream = tracks_find(tracks,
                              (struct track_key){STREAM_OVERLAPPING_SLICES, name_of(item),
                                                 .process = process, .source = SOURCE_LEGACY_EVENT})
                      ->id;
    tracks_add(tracks, tracks_stream(tracks, *stream), &event);
}

/* Each numeric argument is a counter of the process. */
static void add_legacy_values(const struct item *item) {
    struct tracks *tracks = item->reader->tracks;
    struct track_key key = {.process = owner_of(item).process,
                            .source = SOURCE_LEGACY_EVENT,
                            .id = item->legacy->unscoped_id};
    for (size_t i = 0; i < item->message->n_debug_annotations; i++) {
        const Trace__Annotation *annotation = item->message->debug_annotations[i];
        double value;
        if (annotation->value_case == TRACE__ANNOTATION__VALUE_INT_VALUE)
            value = (double)annotation->int_value;
        else if (annotation->value_case == TRACE__ANNOTATION__VALUE_UINT_VALUE)
            value = (double)annotation->uint_value;
        else if (annotation->value_case == TRACE__ANNOTATION__VALUE_DOUBLE_VALUE)
            value = annotation->double_value;
        else
            continue;
        char *name =
            memory_format("%.*s %.*s", LONGEST_COUNTER_WORD,
                          profile_text(item->profile, name_of(item)), LONGEST_COUNTER_WORD,
                          arguments_annotation_name(item->profile, item->sequence, annotation));
        tracks_add_value(tracks, tracks_find_counter(tracks, key, name, "", COUNTER_PLAIN),
                         item->time_ns, value);
        free(name);
    }
}

static void read_phase(const struct item *item) {
    switch (item->legacy->phase) {
    case 'B':
        add_slice(item, EVENT_BEGIN);
        break;
    case 'E':
        add_slice(item, EVENT_END);
        break;
    case 'X':
        add_complete_slice(item);
        break;
    case 'I':
    case 'i':
    case 'R':
        add_slice(item, EVENT_INSTANT);
        break;
    case 'b':
        add_asynchronous(item, EVENT_BEGIN, false);
        break;
    case 'e':
        add_asynchronous(item, EVENT_END, false);
        break;
    case 'n':
        add_asynchronous(item, EVENT_INSTANT, false);
        break;
    case 'S':
        add_asynchronous(item, EVENT_BEGIN, true);
        break;
    case 'F':
        add_asynchronous(item, EVENT_END, true);
        break;
    case 'T':
    case 'p':
        add_asynchronous(item, EVENT_INSTANT, true);
        break;
    case 'C':
        add_legacy_values(item);
        break;
    default:
        undecoded_count(item->reader->undecoded, UNDECODED_LEGACY_PHASE,
                        (uint32_t)item->legacy->phase);
    }
}

static void add_value(const struct item *item, uint64_t uuid, double value) {
    struct descriptors *descriptors = item->reader->descriptors;
    struct descriptor *descriptor = descriptors_find(descriptors, uuid);
    struct sequence *sequence = item->sequence;
    value *= (double)descriptor->multiplier;
    if (descriptor->is_incremental) {
        uint32_t index;
        if (!interned_find(&sequence->tables[TABLE_COUNTER_SUMS], uuid, &index)) {
            index = (uint32_t)sequence->counter_sums.count;
            interned_put(&sequence->tables[TABLE_COUNTER_SUMS], uuid, index);
            vector_push(&sequence->counter_sums, 0);
        }
        value = sequence->counter_sums.items[index] += value;
    }
    tracks_add_value(item->reader->tracks, descriptors_values(descriptors, descriptor),
                     item->time_ns, value);
}

/* Values that ride on an event name their tracks, or else take the sequence's. */
static void add_extra_values(const struct item *item, bool are_doubles) {
    const Trace__TrackEvent *message = item->message;
    const struct sequence_defaults *defaults = &item->sequence->defaults;
    size_t count =
        are_doubles ? message->n_extra_double_counter_values : message->n_extra_counter_values;
    vector_u64 uuids = are_doubles ? (vector_u64){message->extra_double_counter_track_uuids,
                                                  message->n_extra_double_counter_track_uuids}
                                   : (vector_u64){message->extra_counter_track_uuids,
                                                  message->n_extra_counter_track_uuids};
    if (!uuids.count)
        uuids = are_doubles ? defaults->double_counter_uuids : defaults->counter_uuids;
    for (size_t i = 0; i < MIN(count, uuids.count); i++)
        add_value(item, uuids.items[i],
                  are_doubles ? message->extra_double_counter_values[i]
                              : (double)message->extra_counter_values[i]);
    if (count > uuids.count)
        problems_add(item->profile, PROBLEM_MALFORMED_EVENT, 1);
}

static void read_type(const struct item *item) {
    const Trace__TrackEvent *message = item->message;
    switch (message->type) {
    case TRACE__TRACK_EVENT__TYPE__SLICE_BEGIN:
        add_slice(item, EVENT_BEGIN);
        break;
    case TRACE__TRACK_EVENT__TYPE__SLICE_END:
        add_slice(item, EVENT_END);
        break;
    case TRACE__TRACK_EVENT__TYPE__INSTANT:
        add_slice(item, EVENT_INSTANT);
        break;
    case TRACE__TRACK_EVENT__TYPE__COUNTER:
        add_value(item, uuid_of(item),
                  message->value_case == TRACE__TRACK_EVENT__VALUE_DOUBLE_COUNTER_VALUE
                      ? message->double_counter_value
                      : (double)message->counter_value);
        break;
    default:
        undecoded_count(item->reader->undecoded, UNDECODED_EVENT_TYPE, message->type);
    }
}

static void add_log_line(const struct item *item, const Trace__TrackEvent__Log *log) {
    tracks_add_log(
        item->reader->tracks,
        (struct log_line){item->time_ns, owner_of(item).thread,
                          find_text(item, TABLE_SOURCE_LOCATIONS, log->source_location_iid),
                          find_text(item, TABLE_LOG_BODIES, log->body_iid),
                          (uint8_t)MIN(log->prio, UINT8_MAX)});
}

void track_events_read(struct track_events *reader, struct sequence *sequence, int64_t time_ns,
                       const Trace__TrackEvent *message) {
    static const Trace__TrackEvent__Legacy no_legacy = TRACE__TRACK_EVENT__LEGACY__INIT;
    if (message->time_case == TRACE__TRACK_EVENT__TIME_TIMESTAMP_DELTA_US) {
        sequence->reference_us = wrapping_add(sequence->reference_us, message->timestamp_delta_us);
        time_ns = clocks_convert_legacy(reader->clocks, sequence->reference_us);
    } else if (message->time_case == TRACE__TRACK_EVENT__TIME_TIMESTAMP_ABSOLUTE_US &&
               message->timestamp_absolute_us) {
        time_ns = clocks_convert_legacy(reader->clocks, message->timestamp_absolute_us);
    }
    const struct item item = {reader,
                              reader->profile,
                              sequence,
                              message,
                              message->legacy_event ? message->legacy_event : &no_legacy,
                              time_ns};
    if (message->n_extra_counter_values)
        add_extra_values(&item, false);
    if (message->n_extra_double_counter_values)
        add_extra_values(&item, true);
    if (item.legacy->phase)
        read_phase(&item);
    else
        read_type(&item);
    if (message->log_message)
        add_log_line(&item, message->log_message);
    if (message->base.n_unknown_fields)
        undecoded_count_fields(reader->undecoded, UNDECODED_EVENT_FIELD, &message->base);
}

void track_events_free(struct track_events *reader) {
    map_free(&reader->legacy_streams);
    buffer_free(&reader->categories);
    buffer_free(&reader->lines);
}
