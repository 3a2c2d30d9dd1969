#include "analysis/slice_walk.h"

#include <string.h>
#include <strings.h>

#include "base/search.h"
#include "base/text.h"

struct lane_cursor {
    size_t next;
    uint32_t note;
};

struct slice_walk slice_walk_start(struct profile *profile, const struct scope *scope,
                                   string_id key) {
    bool is_name = strcasecmp(profile_text(profile, key), "name") == 0;
    return (struct slice_walk){.profile = profile, .scope = scope, .key = is_name ? 0 : key};
}

bool slice_walk_is_done(const struct slice_walk *walk) {
    return walk->track >= walk->profile->timeline.tracks.count;
}

static bool open_next_track(struct slice_walk *walk) {
    const struct track *track;
    do {
        walk->track++;
        if (slice_walk_is_done(walk))
            return false;
        track = &walk->profile->timeline.tracks.items[walk->track];
    } while (!track->lanes.count || !scope_has_track(walk->scope, track));
    const struct tasks *tasks = &walk->profile->tasks;
    walk->thread =
        track->thread ? track->thread : tasks->processes.items[track->process].main_thread;
    walk->lanes.count = 0;
    vector_each (lane, &track->lanes)
        vector_push(&walk->lanes,
                    (struct lane_cursor){search_from(lane, end_ns, walk->scope->after_ns)});
    walk->depth = 0;
    return true;
}

/* The next slice of lane `depth`, if it is in range and lies within the slice above it. */
static const struct slice *take(struct slice_walk *walk, const struct track *track, size_t depth) {
    const slice_lane *lane = &track->lanes.items[depth];
    struct lane_cursor *cursor = &walk->lanes.items[depth];
    if (cursor->next == lane->count || lane->items[cursor->next].start_ns > walk->scope->until_ns)
        return NULL;
    const struct slice *slice = &lane->items[cursor->next];
    const struct slice *parent = depth ? &lane[-1].items[cursor[-1].next - 1] : NULL;
    if (parent && (slice->end_ns > parent->end_ns || slice->start_ns > parent->end_ns))
        return NULL;
    cursor->next++;
    cursor->note = 0;
    walk->note = &cursor->note;
    walk->parent_note = parent ? cursor[-1].note : 0;
    walk->has_finished_parent = parent && parent->end_ns != SLICE_UNFINISHED;
    return slice;
}

/* `depth` is where the next slice is sought first: just below the last one. */
static bool advance(struct slice_walk *walk) {
    for (bool has_track = walk->track > 0 || open_next_track(walk); has_track;
         has_track = open_next_track(walk)) {
        const struct track *track = &walk->profile->timeline.tracks.items[walk->track];
        for (size_t depth = MIN(walk->depth + 1, track->lanes.count); depth--;) {
            walk->slice = take(walk, track, depth);
            if (walk->slice) {
                walk->depth = depth + 1;
                return true;
            }
        }
    }
    return false;
}

bool slice_walk_next(struct slice_walk *walk) {
    while (advance(walk)) {
        walk->length_ns = scope_overlap(walk->scope, walk->slice->start_ns, walk->slice->end_ns);
        if (walk->length_ns < 0)
            continue;
        if (walk->slice->end_ns == SLICE_UNFINISHED)
            walk->length_ns = -1;
        return true;
    }
    return false;
}

const char *slice_argument(const char *arguments, const char *key, size_t *length) {
    bool is_subject = strcasecmp(key, "subject") == 0;
    const char *wanted = is_subject ? " name" : key;
    size_t wanted_length = strlen(wanted);
    text_each_line (line, arguments) {
        size_t key_length = strcspn(line, "=\n"), line_length = text_line_length(line);
        if (key_length < line_length &&
            (is_subject ? key_length > wanted_length : key_length == wanted_length) &&
            strncasecmp(line + key_length - wanted_length, wanted, wanted_length) == 0) {
            *length = line_length - key_length - 1;
            return line + key_length + 1;
        }
    }
    return NULL;
}

static string_id make_label(struct profile *profile, const struct slice *slice, const char *key) {
    size_t length;
    const char *value = slice_argument(profile_text(profile, slice->arguments), key, &length);
    if (strcasecmp(key, "subject") != 0)
        return value && length ? pool_intern(&profile->strings, value, length)
                               : profile_intern(profile, "[none]");
    if (!value)
        return slice->name;
    char *text = memory_format("%.*s (%s)", (int)length, value, profile_text(profile, slice->name));
    string_id label = profile_intern(profile, text);
    free(text);
    return label;
}

string_id slice_walk_label(struct slice_walk *walk) {
    if (!walk->key)
        return walk->slice->name;
    uint32_t *label =
        map_insert(&walk->labels, map_pair(walk->slice->name, walk->slice->arguments));
    if (!*label)
        *label = make_label(walk->profile, walk->slice, profile_text(walk->profile, walk->key)) + 1;
    return *label - 1;
}

void slice_walk_free(struct slice_walk *walk) {
    map_free(&walk->labels);
    vector_free(&walk->lanes);
}

uint64_t slice_walk_stamp(const struct profile *profile) {
    uint64_t stamp = profile->timeline.rewrites;
    vector_each (track, &profile->timeline.tracks)
        vector_each (lane, &track->lanes)
            stamp = map_hash(stamp + lane->count) +
                    (lane->count ? (uint64_t)vector_last(lane).end_ns : 0);
    return stamp | 1;
}
