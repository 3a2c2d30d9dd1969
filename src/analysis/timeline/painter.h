/* What the parts that make a picture share. */
#pragma once

#include "analysis/timeline/picture.h"
#include "analysis/timeline/sample_index.h"
#include "analysis/timeline/track_index.h"

/* Kept by an analysis from one picture to the next. */
struct event_index {
    struct sample_index samples;
    VECTOR(struct track_index) tracks;
    uint64_t rewrites;
};

/* Brings the analysis's index up to date. */
struct event_index *event_index_update(struct analysis *analysis, const struct query *query,
                                       struct error *error);
void event_index_free(struct event_index *index);

struct painter {
    const struct profile *profile;
    struct event_index *index;
    struct picture *picture;
};

/* These two take and give times on the profile's clock. */
static inline int64_t painter_time(const struct painter *painter, int column) {
    return saturating_add(painter->profile->start_ns, picture_time(painter->picture, column));
}

static inline int painter_column(const struct painter *painter, int64_t time_ns) {
    return picture_column(
        painter->picture,
        time_ns == INT64_MAX ? time_ns : wrapping_subtract(time_ns, painter->profile->start_ns));
}

static inline const struct track *painter_track(const struct painter *painter, struct row_key key) {
    return &painter->profile->timeline.tracks.items[key.id];
}

row_list rows_list(const struct painter *painter, const struct picture_question *question);
void cells_paint(const struct painter *painter, struct row_key key, struct picture_cell *cells);
/* The slice that a cell shows, or NULL. */
const struct slice *cells_slice(const struct painter *painter, const slice_lane *lane, int column);
/* The position of the sample that a cell shows, or SIZE_MAX. */
size_t cells_sample(const struct painter *painter, const struct thread_samples *thread, int column);
/* The index of the gravest log line near the start of a cell, or SIZE_MAX. */
size_t cells_log_line(const struct painter *painter, int column);
struct picture_focus focus_describe(const struct painter *painter, const struct row *row,
                                    int column);
