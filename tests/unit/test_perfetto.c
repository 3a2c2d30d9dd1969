/* Properties of the Perfetto reader that hold for any input. */
#include <string.h>

#include "base/file.h"
#include "readers/format.h"
#include "readers/perfetto/framing.h"
#include "readers/perfetto/tracks.h"
#include "unit.h"

static const char *const known_traces[] = {
    "tests/known/continuous.pftrace",         "tests/known/cpu.pftrace",
    "tests/known/two_processes.pftrace",      "tests/known/lab-system.pftrace",
    "tests/known/lab-system-deflate.pftrace",
};

static const char *const corpus_traces[] = {
    "perfetto/heap-android10-unity.pftrace", "perfetto/cpu-linux-systing.pftrace",
    "perfetto/power-pixel8.pftrace",         "perfetto/system-app-startup.pftrace",
    "perfetto/track-events-chrome.pftrace",
};

static struct buffer load(const char *path) {
    struct buffer trace = {0};
    assert_true(file_read_all(path, SIZE_MAX, &trace, NULL));
    return trace;
}

/* Each piece is a block of its own, so that a sanitizer sees a read past it or after its feed. */
static struct profile *read_in_pieces(const uint8_t *bytes, size_t size, uint64_t *seed,
                                      size_t longest) {
    struct read_context context = {.profile = profile_create()};
    void *reader = perfetto_format.open(&context);
    for (size_t at = 0, length; at < size; at += length) {
        length = seed ? 1 + unit_random(seed, MIN(longest, size - at)) : size;
        uint8_t *piece = memory_copy(bytes + at, length);
        assert_true(perfetto_format.feed(reader, piece, length, NULL));
        free(piece);
    }
    perfetto_format.finish(reader, NULL);
    perfetto_format.close(reader);
    return context.profile;
}

static struct profile *read_whole(const uint8_t *bytes, size_t size) {
    return read_in_pieces(bytes, size, NULL, 0);
}

static void mix(uint64_t *digest, uint64_t value) {
    *digest = map_hash(*digest + value + 1);
}

static void mix_text(uint64_t *digest, const char *text) {
    mix(digest, pool_hash_bytes(text, strlen(text)));
}

static uint64_t digest_track(const struct profile *profile, const struct track *track) {
    uint64_t digest = 0;
    vector_each (lane, &track->lanes) {
        mix(&digest, lane->count);
        vector_each (slice, lane) {
            mix(&digest, (uint64_t)slice->start_ns);
            mix(&digest, (uint64_t)slice->end_ns);
            mix_text(&digest, profile_text(profile, slice->name));
            mix_text(&digest, profile_text(profile, slice->arguments));
        }
    }
    vector_each (value, &track->values)
        mix(&digest, pool_hash_bytes(value, sizeof *value));
    vector_each (change, &track->states)
        mix(&digest, pool_hash_bytes(change, sizeof *change));
    if (digest) {
        mix(&digest, map_pair(track->thread, track->process));
        mix_text(&digest, profile_text(profile, track->name));
    }
    return digest;
}

/* The order of tracks and of findings means nothing, so theirs are added up. */
static uint64_t digest_timeline(const struct profile *profile) {
    const struct timeline *timeline = &profile->timeline;
    uint64_t digest = 0;
    vector_each (track, &timeline->tracks)
        digest += digest_track(profile, track);
    vector_each (finding, &profile->health)
        digest +=
            pool_hash_bytes(finding->message, strlen(finding->message)) * (uint64_t)finding->count;
    vector_each (line, &timeline->logs) {
        mix(&digest, (uint64_t)line->time_ns);
        mix_text(&digest, profile_text(profile, line->message));
    }
    mix(&digest, (uint64_t)timeline->slice_count);
    mix(&digest, (uint64_t)timeline->sched_switch_count);
    mix(&digest, (uint64_t)timeline->counter_value_count);
    return digest;
}

static uint64_t digest_and_free(struct profile *profile) {
    uint64_t digest = digest_timeline(profile);
    vector_each (table, &profile->tables) {
        vector_each (row, &(*table)->rows)
            mix(&digest, pool_hash_bytes(row, sizeof *row));
        vector_each (value, &(*table)->values)
            mix(&digest, (uint64_t)*value);
    }
    vector_each (callsite, &profile->stacks.callsites) {
        size_t count;
        mix(&digest, callsite->parent);
        mix_text(&digest,
                 profile_text(profile,
                              stacks_locations(&profile->stacks, callsite->frame, &count)->name));
    }
    vector_each (thread, &profile->tasks.threads) {
        mix(&digest, map_pair((uint32_t)thread->tid, thread->process));
        mix_text(&digest, profile_text(profile, thread->name));
    }
    mix(&digest, (uint64_t)profile->start_ns);
    mix(&digest, (uint64_t)profile->end_ns);
    profile_free(profile);
    return digest;
}

static void assert_sorted(const struct profile *profile) {
    vector_each (track, &profile->timeline.tracks) {
        vector_each (lane, &track->lanes)
            vector_each (slice, lane)
                assert_true(slice->start_ns <= slice->end_ns &&
                            (slice == lane->items || slice[-1].end_ns <= slice->start_ns));
        for (size_t i = 1; i < track->values.count; i++)
            assert_true(track->values.items[i - 1].time_ns <= track->values.items[i].time_ns);
        for (size_t i = 1; i < track->states.count; i++)
            assert_true(track->states.items[i - 1].time_ns <= track->states.items[i].time_ns);
    }
}

static void check_pieces(const struct buffer *trace, uint64_t *seed, size_t longest) {
    struct profile *whole = read_whole(trace->bytes, trace->size);
    assert_sorted(whole);
    assert_int_equal(digest_and_free(read_in_pieces(trace->bytes, trace->size, seed, longest)),
                     digest_and_free(whole));
}

static void check_file(const char *path, uint64_t *seed) {
    struct buffer trace = load(path);
    check_pieces(&trace, seed, 1 + trace.size / 5000);
    check_pieces(&trace, seed, trace.size / 3);
    buffer_free(&trace);
}

UNIT_TEST(perfetto_pieces_give_the_model_of_the_whole) {
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(known_traces); i++)
        check_file(unit_source_path(known_traces[i]), &seed);
}

UNIT_TEST(perfetto_pieces_of_real_traces_give_the_model_of_the_whole) {
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(corpus_traces); i++)
        check_file(unit_corpus_path(corpus_traces[i]), &seed);
}

UNIT_TEST(perfetto_cut_is_truncated_only_inside_a_packet) {
    struct buffer trace = load(unit_source_path("tests/known/reappearing.pftrace"));
    struct framed_packet first;
    assert_int_equal(framing_next(trace.bytes, trace.size, &first), FRAMING_WHOLE);
    for (size_t size = first.size; size <= trace.size; size++) {
        assert_true(perfetto_format.recognise(trace.bytes, size, true));
        struct profile *profile = read_whole(trace.bytes, size);
        assert_int_equal(health_count(&profile->health, "truncated"),
                         framing_whole_size(trace.bytes, size) != size);
        profile_free(profile);
    }
    buffer_free(&trace);
}

static void check_damaged(const char *path, uint64_t *seed, int rounds) {
    enum {
        LONGEST_PART = 48 << 10
    };
    struct buffer trace = load(path);
    trace.size = MIN(trace.size, LONGEST_PART);
    for (int round = 0; round < rounds; round++) {
        struct buffer damaged = {memory_copy(trace.bytes, trace.size), trace.size, trace.size};
        for (uint64_t left = 1 + unit_random(seed, 30); left; left--)
            damaged.bytes[unit_random(seed, damaged.size)] ^= (uint8_t)(1 << unit_random(seed, 8));
        check_pieces(&damaged, seed, 2000);
        buffer_free(&damaged);
    }
    buffer_free(&trace);
}

UNIT_TEST(perfetto_damage_leaves_a_sound_model) {
    uint64_t seed = 3;
    for (size_t i = 0; i < COUNT_OF(known_traces); i++)
        check_damaged(unit_source_path(known_traces[i]), &seed, 40);
    for (size_t i = 0; i < COUNT_OF(corpus_traces); i++)
        check_damaged(unit_corpus_path(corpus_traces[i]), &seed, 20);
}

struct addressed_event {
    enum stream_kind stream;
    size_t arrival;
    struct event event;
};

static struct addressed_event random_event(uint64_t *seed, size_t arrival, uint64_t time_limit) {
    static const enum event_kind slice_kinds[] = {EVENT_BEGIN, EVENT_BEGIN_ONCE, EVENT_END,
                                                  EVENT_END, EVENT_INSTANT};
    enum stream_kind stream = (enum stream_kind)unit_random(seed, STREAM_LOG + 1);
    struct event event = {(int64_t)unit_random(seed, time_limit)};
    if (stream == STREAM_THREAD_STATE || stream == STREAM_CPU) {
        event.kind =
            stream == STREAM_THREAD_STATE && unit_random(seed, 2) ? EVENT_WAKING : EVENT_STATE;
        event.change.thread = (thread_id)unit_random(seed, 9);
        event.change.state =
            event.kind == EVENT_WAKING ? STATE_RUNNABLE : (uint8_t)unit_random(seed, STATE_COUNT);
        event.is_from_kernel = true;
        return (struct addressed_event){stream, arrival, event};
    }
    event.cookie = unit_random(seed, 4);
    event.name = (string_id)unit_random(seed, 3);
    event.arguments = (string_id)unit_random(seed, 3);
    if (stream == STREAM_SLICES || stream == STREAM_OVERLAPPING_SLICES) {
        event.kind = slice_kinds[unit_random(seed, COUNT_OF(slice_kinds))];
        event.rank = unit_random(seed, 4) ? 0 : (int32_t)unit_random(seed, 3) - 1;
        event.is_from_kernel = unit_random(seed, 2);
    }
    return (struct addressed_event){stream, arrival, event};
}

static int compare_events(const void *first, const void *second) {
    const struct addressed_event *a = first, *b = second;
    int order = event_precedes(&b->event, &a->event) - event_precedes(&a->event, &b->event);
    return order ? order : COMPARE(a->arrival, b->arrival);
}

/* With a seed, it settles at random moments and learns halfway when the kernel's events start. */
static uint64_t build_timeline(const struct addressed_event *list, size_t count,
                               int64_t kernel_start_ns, uint64_t *seed) {
    struct profile *profile = profile_create();
    profile_intern(profile, "a=1");
    profile_intern(profile, "b=2");
    struct tracks tracks = {profile, .kernel_start_ns = seed ? 0 : kernel_start_ns};
    for (size_t i = 0; i < count; i++) {
        if (i == count / 2)
            tracks.kernel_start_ns = kernel_start_ns;
        tracks_add(&tracks, tracks_find(&tracks, (struct track_key){list[i].stream}),
                   &list[i].event);
        if (seed && !unit_random(seed, 10))
            tracks_settle(&tracks, false);
    }
    tracks_settle(&tracks, true);
    tracks_free(&tracks);
    assert_sorted(profile);
    return digest_and_free(profile);
}

UNIT_TEST(perfetto_events_in_any_order_give_the_sorted_timeline) {
    uint64_t seed = 4;
    for (int round = 0; round < 300; round++) {
        struct addressed_event list[200];
        uint64_t time_limit = 2 + unit_random(&seed, 300);
        int64_t kernel_start_ns = round % 2 ? (int64_t)time_limit / 4 : 0;
        for (size_t i = 0; i < COUNT_OF(list); i++)
            list[i] = random_event(&seed, i, time_limit);
        uint64_t as_they_came = build_timeline(list, COUNT_OF(list), kernel_start_ns, &seed);
        qsort(list, COUNT_OF(list), sizeof *list, compare_events);
        assert_int_equal(as_they_came, build_timeline(list, COUNT_OF(list), kernel_start_ns, NULL));
    }
}
