/* The cells of one row. Each takes a binary search, however many events it covers. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/slice_walk.h"
#include "analysis/timeline/painter.h"
#include "base/search.h"

enum {
    NARROWEST_LABELLED_RUN = 3,
    LOG_LINES_WEIGHED = 256
};

static void put_block(struct picture_cell *cells, int first, int end, struct picture_cell block) {
    block.kind = CELL_BLOCK;
    block.width = end - first;
    cells[first] = block;
    for (int column = first + 1; column < end; column++)
        cells[column] = (struct picture_cell){CELL_CONTINUED};
}

/* The one across the cell's middle, so that a long slice is not hidden by a brief one beside it. */
const struct slice *cells_slice(const struct painter *painter, const slice_lane *lane, int column) {
    int64_t start_ns = painter_time(painter, column), end_ns = painter_time(painter, column + 1);
    int64_t middle_ns = start_ns + (end_ns - start_ns) / 2;
    size_t index = search_after(lane, end_ns, middle_ns);
    if (index < lane->count && lane->items[index].start_ns <= middle_ns)
        return &lane->items[index];
    index = search_from(lane, start_ns, start_ns);
    if (index < lane->count && lane->items[index].start_ns < end_ns)
        return &lane->items[index];
    return NULL;
}

static struct picture_cell slice_cell(const struct painter *painter, const struct slice *slice) {
    const char *arguments = profile_text(painter->profile, slice->arguments);
    struct picture_cell cell = {CELL_BRIEF, .name = profile_text(painter->profile, slice->name)};
    size_t length;
    cell.is_jank = slice_argument(arguments, "jank", &length) != NULL;
    const char *subject = slice_argument(arguments, "subject", &length);
    if (subject)
        cell.name = arena_text(&painter->picture->texts, subject, length);
    return cell;
}

static void paint_slices(const struct painter *painter, const slice_lane *lane,
                         struct picture_cell *cells) {
    int columns = painter->picture->columns;
    for (int column = 0, end; column < columns; column = end) {
        const struct slice *slice = cells_slice(painter, lane, column);
        for (end = column + 1; slice && end < columns && cells_slice(painter, lane, end) == slice;)
            end++;
        if (!slice)
            continue;
        cells[column] = slice_cell(painter, slice);
        if (end > column + 1 || wrapping_subtract(slice->end_ns, slice->start_ns) >=
                                    painter->picture->span_ns / columns)
            put_block(cells, column, end, cells[column]);
    }
}

size_t cells_sample(const struct painter *painter, const struct thread_samples *thread,
                    int column) {
    struct sample_index *index = &painter->index->samples;
    size_t position = sample_index_search(index, thread, painter_time(painter, column));
    if (position == thread->rows.count ||
        sample_index_column(index, thread, position).start_ns >= painter_time(painter, column + 1))
        return SIZE_MAX;
    return position;
}

/* What neighbouring cells must share to merge: a prefix, or in the head row a CPU. 0 is nothing. */
static uint32_t identity_at(const struct painter *painter, struct row_key key, int column) {
    struct sample_index *index = &painter->index->samples;
    const struct thread_samples *thread = &index->threads.items[key.id];
    size_t position = cells_sample(painter, thread, column);
    if (position == SIZE_MAX)
        return 0;
    struct sample_column sample = sample_index_column(index, thread, position);
    if (key.kind == ROW_THREAD)
        return sample.leaf ? (uint32_t)(sample.cpu + 2) : 0;
    return sample_index_ancestor(index, sample.leaf, key.depth);
}

static const char *thread_label(const struct painter *painter, thread_id thread, int cpu) {
    const struct tasks *tasks = &painter->profile->tasks;
    const char *name = profile_text(painter->profile, tasks_thread_name(tasks, thread));
    char place[24] = "", label[160];
    if (cpu >= 0)
        snprintf(place, sizeof place, "cpu %d, ", cpu);
    snprintf(label, sizeof label, "%s%s %" PRId64, place, *name ? name : "thread",
             tasks->threads.items[thread].tid);
    return arena_text(&painter->picture->texts, label, strlen(label));
}

static void paint_samples(const struct painter *painter, struct row_key key,
                          struct picture_cell *cells) {
    const struct sample_index *index = &painter->index->samples;
    int columns = painter->picture->columns;
    for (int column = 0, end; column < columns; column = end) {
        uint32_t identity = identity_at(painter, key, column);
        for (end = column + 1;
             identity && end < columns && identity_at(painter, key, end) == identity;)
            end++;
        if (!identity)
            continue;
        struct picture_cell block = {0};
        if (key.kind == ROW_THREAD) {
            block.name = thread_label(painter, key.id, (int)identity - 2);
        } else {
            block.function = prefixes_function(&index->shape.prefixes, identity);
            block.name = index->naming->functions->entries.items[block.function].name;
        }
        put_block(cells, column, end, block);
    }
}

/* Any time that was not spent asleep shows, under the state that took most of it. */
static struct picture_cell state_cell(const struct state_times *from, const struct state_times *to,
                                      int64_t length_ns) {
    int64_t spent_ns[STATE_COUNT];
    for (int state = 0; state < STATE_COUNT; state++)
        spent_ns[state] = wrapping_subtract(to->ns[state], from->ns[state]);
    uint8_t state =
        spent_ns[STATE_RUNNABLE] > spent_ns[STATE_RUNNING] ? STATE_RUNNABLE : STATE_RUNNING;
    state = spent_ns[STATE_BLOCKED] > spent_ns[state] ? STATE_BLOCKED : state;
    if (spent_ns[state] > 0)
        return (struct picture_cell){CELL_LEVEL, state,
                                     .level = (float)spent_ns[state] / (float)MAX(length_ns, 1)};
    bool sleeps = spent_ns[STATE_SLEEPING] > 0 || spent_ns[STATE_STOPPED] > 0;
    return (struct picture_cell){sleeps ? CELL_LEVEL : CELL_EMPTY, STATE_SLEEPING};
}

static void paint_states(const struct painter *painter, struct row_key key,
                         struct picture_cell *cells) {
    const struct track *track = painter_track(painter, key);
    struct track_index *index = &painter->index->tracks.items[key.id];
    int64_t from_ns = painter_time(painter, 0);
    struct state_times from = track_index_states(index, track, from_ns);
    for (int column = 0; column < painter->picture->columns; column++) {
        int64_t to_ns = painter_time(painter, column + 1);
        struct state_times to = track_index_states(index, track, to_ns);
        cells[column] = state_cell(&from, &to, to_ns - from_ns);
        from = to;
        from_ns = to_ns;
    }
}

/* Where one thread holds the CPU for a few cells, its name replaces the graph. */
static void label_runs(const struct painter *painter, const struct track *track,
                       struct picture_cell *cells) {
    int columns = painter->picture->columns;
    for (int column = 0, end; column < columns; column = MAX(end, column + 1)) {
        size_t next = search_after(&track->states, time_ns, painter_time(painter, column));
        end = next < track->states.count
                  ? painter_column(painter, track->states.items[next].time_ns)
                  : columns;
        thread_id thread = next ? track->states.items[next - 1].thread : 0;
        if (thread && end - column >= NARROWEST_LABELLED_RUN)
            put_block(cells, column, end,
                      (struct picture_cell){.name = thread_label(painter, thread, -1)});
    }
}

static void paint_counter(const struct painter *painter, struct row_key key,
                          struct picture_cell *cells) {
    const struct track *track = painter_track(painter, key);
    int columns = painter->picture->columns;
    double *values = memory_zeroed((size_t)columns, sizeof *values), lowest = INFINITY,
           highest = -INFINITY;
    for (int column = 0; column < columns; column++) {
        size_t first = search_after(&track->values, time_ns, painter_time(painter, column));
        size_t end = search_from(&track->values, time_ns, painter_time(painter, column + 1));
        if (!end || end < first)
            continue;
        values[column] = track_index_highest(&painter->index->tracks.items[key.id], track,
                                             first - (first > 0), end);
        cells[column].kind = isfinite(values[column]) ? CELL_LEVEL : CELL_EMPTY;
        lowest = cells[column].kind ? fmin(lowest, values[column]) : lowest;
        highest = cells[column].kind ? fmax(highest, values[column]) : highest;
    }
    /* A row has eight heights, so they are spent on what varies. */
    for (int column = 0; column < columns; column++) {
        double part = highest > lowest ? (values[column] - lowest) / (highest - lowest) : 0;
        if (cells[column].kind)
            cells[column].level = (float)(0.125 + 0.875 * (isfinite(part) ? part : 0));
    }
    free(values);
}

size_t cells_log_line(const struct painter *painter, int column) {
    const struct timeline *timeline = &painter->profile->timeline;
    size_t first = search_from(&timeline->logs, time_ns, painter_time(painter, column));
    size_t end = search_from(&timeline->logs, time_ns, painter_time(painter, column + 1));
    size_t gravest = first < end ? first : SIZE_MAX;
    for (size_t i = first; i < MIN(end, first + LOG_LINES_WEIGHED); i++)
        if (timeline->logs.items[i].priority > timeline->logs.items[gravest].priority)
            gravest = i;
    return gravest;
}

static void paint_logs(const struct painter *painter, struct picture_cell *cells) {
    for (int column = 0; column < painter->picture->columns; column++) {
        size_t line = cells_log_line(painter, column);
        if (line != SIZE_MAX)
            cells[column] = (struct picture_cell){
                CELL_MARK, painter->profile->timeline.logs.items[line].priority};
    }
}

static void paint_dumps(const struct painter *painter, process_id process,
                        struct picture_cell *cells) {
    vector_each (dump, &painter->profile->heap_dumps) {
        int column = painter_column(painter, dump->time_ns);
        if (dump->process == process && column >= 0 && column < painter->picture->columns)
            cells[column].kind = CELL_MARK;
    }
}

void cells_paint(const struct painter *painter, struct row_key key, struct picture_cell *cells) {
    switch ((enum row_kind)key.kind) {
    case ROW_GROUP:
    case ROW_NONE:
        break;
    case ROW_THREAD:
    case ROW_FRAMES:
        paint_samples(painter, key, cells);
        break;
    case ROW_SLICES:
        paint_slices(painter, &painter_track(painter, key)->lanes.items[key.depth], cells);
        break;
    case ROW_STATES:
        paint_states(painter, key, cells);
        break;
    case ROW_CPU:
        paint_states(painter, key, cells);
        label_runs(painter, painter_track(painter, key), cells);
        break;
    case ROW_COUNTER:
        paint_counter(painter, key, cells);
        break;
    case ROW_DUMPS:
        paint_dumps(painter, key.id, cells);
        break;
    case ROW_LOGS:
        paint_logs(painter, cells);
        break;
    }
}
