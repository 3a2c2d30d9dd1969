#include "readers/perfetto/overlaps.h"

#include <string.h>

struct __attribute__((packed, aligned(4))) overlap_step {
    uint64_t cookie;
    uint32_t row;
};

static void add_row(struct overlaps *overlaps, track_id track) {
    vector_push(&overlaps->rows, (struct nesting){track});
    buffer_append_byte(&overlaps->is_held, false);
}

void overlaps_init(struct overlaps *overlaps, track_id first_track) {
    *overlaps = (struct overlaps){0};
    add_row(overlaps, first_track);
}

static uint32_t find_row(struct overlaps *overlaps, struct timeline *timeline, uint64_t cookie) {
    uint32_t held = map_get(&overlaps->rows_by_cookie, cookie);
    if (held)
        return held - 1;
    const uint8_t *free_row = memchr(overlaps->is_held.bytes, false, overlaps->is_held.size);
    if (free_row)
        return (uint32_t)(free_row - overlaps->is_held.bytes);
    const struct track *first = &timeline->tracks.items[overlaps->rows.items[0].track];
    add_row(overlaps,
            timeline_add_track(timeline, (struct track){TRACK_SLICES, first->name, first->thread,
                                                        first->process, first->cpu}));
    return (uint32_t)overlaps->rows.count - 1;
}

static void update_holder(struct overlaps *overlaps, struct overlap_step step) {
    bool is_held = overlaps->rows.items[step.row].depth;
    if (is_held == overlaps->is_held.bytes[step.row])
        return;
    overlaps->is_held.bytes[step.row] = is_held;
    if (is_held)
        map_put(&overlaps->rows_by_cookie, step.cookie, step.row + 1);
    else
        map_remove(&overlaps->rows_by_cookie, step.cookie);
}

void overlaps_apply(struct overlaps *overlaps, struct profile *profile,
                    struct nesting_faults *faults, const struct event *event) {
    struct overlap_step step = {event->cookie,
                                find_row(overlaps, &profile->timeline, event->cookie)};
    nesting_apply(&overlaps->rows.items[step.row], profile, faults, event);
    update_holder(overlaps, step);
    vector_push(&overlaps->steps, step);
}

struct event overlaps_undo(struct overlaps *overlaps, struct profile *profile,
                           struct nesting_faults *faults) {
    struct overlap_step step = overlaps->steps.items[--overlaps->steps.count];
    struct event event = nesting_undo(&overlaps->rows.items[step.row], profile, faults);
    update_holder(overlaps, step);
    event.cookie = step.cookie;
    return event;
}

void overlaps_free(struct overlaps *overlaps) {
    vector_each (row, &overlaps->rows)
        nesting_free(row);
    vector_free(&overlaps->rows);
    buffer_free(&overlaps->is_held);
    map_free(&overlaps->rows_by_cookie);
    vector_free(&overlaps->steps);
}
