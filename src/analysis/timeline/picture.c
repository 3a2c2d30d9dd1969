#include "analysis/side.h"
#include "analysis/timeline/painter.h"

/* Far beyond any capture, and far enough below the limit of the type that no sum overflows. */
#define LONGEST_NS (INT64_MAX / 8)

static void drop_track_indexes(struct event_index *index) {
    vector_each (track, &index->tracks)
        track_index_free(track);
    vector_free(&index->tracks);
}

struct event_index *event_index_update(struct analysis *analysis, const struct query *query,
                                       struct error *error) {
    struct side *side = &analysis->now;
    if (!analysis->event_index)
        analysis->event_index = memory_zeroed(1, sizeof *analysis->event_index);
    struct event_index *index = analysis->event_index;
    if (index->rewrites != side->profile->timeline.rewrites)
        drop_track_indexes(index);
    index->rewrites = side->profile->timeline.rewrites;
    vector_extend(&index->tracks, side->profile->timeline.tracks.count);
    const struct metric *metric = analysis_metric(analysis, query, NULL);
    return sample_index_update(&index->samples, &side->naming, query, metric, side->cancel, error)
               ? index
               : NULL;
}

void event_index_free(struct event_index *index) {
    if (!index)
        return;
    sample_index_free(&index->samples);
    drop_track_indexes(index);
    free(index);
}

int picture_column(const struct picture *picture, int64_t time_ns) {
    if (time_ns < picture->start_ns)
        return -1;
    if (time_ns - picture->start_ns >= picture->span_ns)
        return picture->columns;
    int column =
        (int)((double)(time_ns - picture->start_ns) * picture->columns / (double)picture->span_ns);
    /* The columns' own starts are rounded down. */
    while (picture_time(picture, column + 1) <= time_ns)
        column++;
    return column - (picture_time(picture, column) > time_ns);
}

static void place_in_time(struct picture *picture, const struct profile *profile,
                          const struct picture_question *question) {
    picture->columns = MAX(question->columns, 1);
    picture->duration_ns = MIN(MAX(profile_duration_ns(profile), 0), LONGEST_NS);
    /* One more, so that what happens at the very end has a cell. */
    int64_t whole_ns = MAX(picture->duration_ns + 1, picture->columns);
    picture->span_ns =
        question->span_ns ? MIN(MAX(question->span_ns, picture->columns), whole_ns) : whole_ns;
    int64_t latest_ns = whole_ns - picture->span_ns;
    picture->start_ns =
        question->follows_end ? latest_ns : MIN(MAX(question->start_ns, 0), latest_ns);
    picture->cursor_column =
        MIN(MAX(picture_column(picture, question->cursor_ns), 0), picture->columns - 1);
}

/* A cursor whose row has gone falls on the row that holds the same thing at the nearest depth. */
static void place_in_rows(struct picture *picture, const struct picture_question *question) {
    struct row_key wanted = question->cursor;
    picture->cursor = wanted.kind == ROW_NONE && picture->rows.count > 1;
    for (size_t i = 0; i < picture->rows.count; i++) {
        struct row_key key = picture->rows.items[i].key;
        bool is_its_head = key.kind == ROW_THREAD && wanted.kind == ROW_FRAMES;
        if (key.id == wanted.id && (key.kind == wanted.kind || is_its_head) &&
            key.depth <= wanted.depth)
            picture->cursor = i;
    }
    size_t lines = (size_t)MAX(question->lines, 1);
    size_t line = wanted.kind == ROW_NONE ? 1 : question->cursor_line;
    picture->top = picture->cursor - MIN(MIN(line, lines - 1), picture->cursor);
    picture->top = MIN(picture->top, picture->rows.count - MIN(lines, picture->rows.count));
    picture->end = MIN(picture->top + lines, picture->rows.count);
}

struct picture *picture_run(struct analysis *analysis, const struct query *query,
                            const struct picture_question *question, struct error *error) {
    struct painter painter = {analysis->now.profile, event_index_update(analysis, query, error)};
    if (!painter.index)
        return NULL;
    struct picture *picture = painter.picture = memory_zeroed(1, sizeof *picture);
    place_in_time(picture, painter.profile, question);
    picture->rows = rows_list(&painter, question);
    place_in_rows(picture, question);
    size_t columns = (size_t)picture->columns;
    picture->cells = memory_zeroed((picture->end - picture->top) * columns, sizeof *picture->cells);
    for (size_t i = picture->top; i < picture->end; i++)
        cells_paint(&painter, picture->rows.items[i].key,
                    picture->cells + (i - picture->top) * columns);
    picture->focus = (struct picture_focus){.pid = -1, .tid = -1};
    if (picture->rows.count)
        picture->focus =
            focus_describe(&painter, &picture->rows.items[picture->cursor], picture->cursor_column);
    vector_copy(&picture->functions, &analysis->functions.entries);
    return picture;
}

void picture_free(struct picture *picture) {
    if (!picture)
        return;
    vector_free(&picture->rows);
    vector_free(&picture->functions);
    free(picture->cells);
    free(picture->focus.title);
    free(picture->focus.detail);
    arena_free(&picture->texts);
    free(picture);
}
