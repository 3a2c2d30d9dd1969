#include "readers/perfetto/nesting.h"

enum {
    SLICES_AHEAD = 4
};

/* A step is the kind of its event, and these. */
enum {
    STEP_KIND = 0x0f,
    STEP_FROM_KERNEL = 0x10,
    STEP_KEPT = 0x20,
    STEP_SKIPPED = 0x40,
    STEP_OPTIONAL = 0x80,
};

/* Returns whether the event makes no slice, and counts it, or with -1 takes that back. */
static bool skip(struct nesting *nesting, struct nesting_faults *faults, const struct event *event,
                 int sign) {
    if (event->kind == EVENT_END && !nesting->depth) {
        faults->unmatched_ends += event->is_optional ? 0 : sign;
        return true;
    }
    return event->kind == EVENT_BEGIN_ONCE && nesting->depth;
}

static string_id join_arguments(struct profile *profile, string_id first, string_id second) {
    if (!first)
        return second;
    char *text =
        memory_format("%s\n%s", profile_text(profile, first), profile_text(profile, second));
    string_id id = profile_intern(profile, text);
    free(text);
    return id;
}

static void add_slice(struct nesting *nesting, struct timeline *timeline,
                      const struct event *event) {
    struct track *track = &timeline->tracks.items[nesting->track];
    int64_t end_ns = event->kind == EVENT_INSTANT ? event->time_ns : SLICE_UNFINISHED;
    vector_extend(&track->lanes, (size_t)nesting->depth + 1);
    slice_lane *lane = &track->lanes.items[nesting->depth];
    vector_push(lane, (struct slice){event->time_ns, end_ns, event->name, event->arguments});
    /* Too many lanes grow at once for the processor to foresee their next cache lines. */
    __builtin_prefetch(lane->items + MIN(lane->count + SLICES_AHEAD, lane->capacity), 1);
    timeline->slice_count++;
}

static struct slice *last_slice(const struct nesting *nesting, struct timeline *timeline) {
    return &vector_last(&timeline->tracks.items[nesting->track].lanes.items[nesting->depth]);
}

void nesting_apply(struct nesting *nesting, struct profile *profile, struct nesting_faults *faults,
                   const struct event *event) {
    uint8_t step = event->kind | (event->is_from_kernel ? STEP_FROM_KERNEL : 0) |
                   (event->is_optional ? STEP_OPTIONAL : 0);
    string_id replaced_arguments = 0;
    if (skip(nesting, faults, event, 1)) {
        step |= STEP_SKIPPED | STEP_KEPT;
    } else if (event->kind != EVENT_END) {
        if (nesting->depth < NESTING_DEEPEST) {
            add_slice(nesting, &profile->timeline, event);
        } else {
            faults->too_deep++;
            step |= STEP_KEPT;
        }
        nesting->depth += event->kind != EVENT_INSTANT;
    } else if (--nesting->depth < NESTING_DEEPEST) {
        struct slice *slice = last_slice(nesting, &profile->timeline);
        slice->end_ns = event->time_ns;
        if (event->arguments) {
            replaced_arguments = slice->arguments;
            slice->arguments = join_arguments(profile, slice->arguments, event->arguments);
            step |= STEP_KEPT;
        }
    } else {
        step |= STEP_KEPT;
    }
    if (event->rank || step & STEP_KEPT) {
        step |= STEP_KEPT;
        vector_push(&nesting->kept, *event);
        vector_last(&nesting->kept).cookie = replaced_arguments;
    }
    vector_push(&nesting->steps, step);
}

static void remove_slice(struct nesting *nesting, struct timeline *timeline, struct event *event) {
    const struct slice *slice = last_slice(nesting, timeline);
    event->time_ns = slice->start_ns;
    event->name = slice->name;
    event->arguments = slice->arguments;
    struct track *track = &timeline->tracks.items[nesting->track];
    slice_lane *lane = &track->lanes.items[nesting->depth];
    if (!--lane->count) {
        vector_free(lane);
        track->lanes.count--;
    }
    timeline->slice_count--;
}

struct event nesting_undo(struct nesting *nesting, struct profile *profile,
                          struct nesting_faults *faults) {
    uint8_t step = nesting->steps.items[--nesting->steps.count];
    struct event event = {.kind = step & STEP_KIND,
                          .is_from_kernel = step & STEP_FROM_KERNEL,
                          .is_optional = step & STEP_OPTIONAL};
    if (step & STEP_KEPT)
        event = nesting->kept.items[--nesting->kept.count];
    if (step & STEP_SKIPPED) {
        skip(nesting, faults, &event, -1);
    } else if (event.kind != EVENT_END) {
        nesting->depth -= event.kind != EVENT_INSTANT;
        if (nesting->depth < NESTING_DEEPEST)
            remove_slice(nesting, &profile->timeline, &event);
        else
            faults->too_deep--;
    } else {
        if (nesting->depth < NESTING_DEEPEST) {
            struct slice *slice = last_slice(nesting, &profile->timeline);
            event.time_ns = slice->end_ns;
            slice->end_ns = SLICE_UNFINISHED;
            if (event.arguments)
                slice->arguments = (string_id)event.cookie;
        }
        nesting->depth++;
    }
    return event;
}

void nesting_free(struct nesting *nesting) {
    vector_free(&nesting->steps);
    vector_free(&nesting->kept);
}
