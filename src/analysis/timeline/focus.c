/* What lies under the timeline's cursor, in words. */
#include <inttypes.h>
#include <string.h>

#include "analysis/logs.h"
#include "analysis/timeline/painter.h"
#include "analysis/track_totals.h"
#include "base/search.h"
#include "base/text.h"
#include "base/units.h"

/* A run of equal frames is followed this far each way, which keeps a cursor move within a frame. */
enum {
    SAMPLES_FOLLOWED = 20000
};

struct describer {
    const struct painter *painter;
    struct row_key key;
    int column;
    int64_t start_ns, end_ns; /* of the cell, and then of what is found in it */
    thread_id thread;
    function_id function;
    struct buffer title, detail;
};

static struct buffer *next_detail(struct describer *describer) {
    if (describer->detail.size)
        buffer_append_text(&describer->detail, PICTURE_DETAIL_GAP);
    return &describer->detail;
}

static void append_thread(struct buffer *out, const struct profile *profile, thread_id id) {
    const struct thread *thread = &profile->tasks.threads.items[id];
    const char *name = profile_text(profile, tasks_thread_name(&profile->tasks, id));
    const char *process =
        profile_text(profile, tasks_process_name(&profile->tasks, thread->process));
    buffer_format(out, "%s %" PRId64, *name ? name : "thread", thread->tid);
    if (*process && strcmp(process, name) != 0)
        buffer_format(out, " of %s", process);
}

static bool describe_slice(struct describer *describer) {
    const struct painter *painter = describer->painter;
    const slice_lane *lane =
        &painter_track(painter, describer->key)->lanes.items[describer->key.depth];
    const struct slice *slice = cells_slice(painter, lane, describer->column);
    if (!slice)
        return false;
    describer->start_ns = slice->start_ns;
    describer->end_ns = slice->end_ns;
    buffer_append_text(&describer->title, profile_text(painter->profile, slice->name));
    text_each_line (line, profile_text(painter->profile, slice->arguments))
        buffer_append(next_detail(describer), line, text_line_length(line));
    if (describer->thread)
        append_thread(next_detail(describer), painter->profile, describer->thread);
    return true;
}

/* Widens the span over the neighbouring samples that share the prefix, across gaps too narrow to
 * see. Returns how many there are. */
static size_t follow_run(struct describer *describer, const struct thread_samples *thread,
                         size_t position, prefix_id prefix, int direction) {
    struct sample_index *index = &describer->painter->index->samples;
    const struct picture *picture = describer->painter->picture;
    size_t count = 0;
    for (position += (size_t)direction; position < thread->rows.count && count < SAMPLES_FOLLOWED;
         position += (size_t)direction) {
        struct sample_column next = sample_index_column(index, thread, position);
        int64_t gap_ns = direction > 0 ? wrapping_subtract(next.start_ns, describer->end_ns)
                                       : wrapping_subtract(describer->start_ns, next.end_ns);
        if (gap_ns > picture->span_ns / picture->columns ||
            sample_index_ancestor(index, next.leaf, describer->key.depth) != prefix)
            break;
        describer->start_ns = MIN(describer->start_ns, next.start_ns);
        describer->end_ns = MAX(describer->end_ns, next.end_ns);
        count++;
    }
    return count;
}

static bool describe_sample(struct describer *describer) {
    const struct painter *painter = describer->painter;
    struct sample_index *index = &painter->index->samples;
    const struct thread_samples *thread = &index->threads.items[describer->key.id];
    size_t position = cells_sample(painter, thread, describer->column);
    if (position == SIZE_MAX)
        return false;
    struct sample_column sample = sample_index_column(index, thread, position);
    prefix_id prefix = describer->key.kind == ROW_THREAD
                           ? sample.leaf
                           : sample_index_ancestor(index, sample.leaf, describer->key.depth);
    if (!prefix)
        return false;
    describer->start_ns = sample.start_ns;
    describer->end_ns = sample.end_ns;
    describer->function = prefixes_function(&index->shape.prefixes, prefix);
    const struct function *function = &index->naming->functions->entries.items[describer->function];
    buffer_format(&describer->title, "%s%s",
                  describer->key.kind == ROW_THREAD ? "a sample in " : "", function->name);
    buffer_append_text(&describer->detail, function->module);
    if (describer->key.kind == ROW_FRAMES) {
        size_t before = follow_run(describer, thread, position, prefix, -1),
               after = follow_run(describer, thread, position, prefix, 1);
        buffer_format(next_detail(describer), "%s%s sample%s",
                      MAX(before, after) == SAMPLES_FOLLOWED ? "longer than these " : "",
                      units_format((int64_t)(before + 1 + after), "count").text,
                      before + after ? "s" : "");
    }
    append_thread(next_detail(describer), painter->profile, describer->key.id);
    if (sample.cpu >= 0)
        buffer_format(next_detail(describer), "cpu %d", sample.cpu);
    return true;
}

static bool is_quiet(const struct track *track, const struct state_change *change) {
    return track->kind == TRACK_CPU
               ? !change->thread
               : change->state == STATE_SLEEPING || change->state == STATE_UNKNOWN;
}

static void describe_wake_up(struct describer *describer, const struct track *track,
                             const struct state_change *change) {
    bool has_next = change + 1 < track->states.items + track->states.count;
    const struct state_change *wake_up = change;
    if (change->state == STATE_RUNNING && change > track->states.items)
        wake_up = change - 1;
    else if (change->state != STATE_RUNNABLE && has_next)
        wake_up = change + 1;
    if (wake_up->state != STATE_RUNNABLE)
        return;
    if (wake_up->thread) {
        buffer_append_text(next_detail(describer), "woken by ");
        append_thread(&describer->detail, describer->painter->profile, wake_up->thread);
    } else if (wake_up > track->states.items && wake_up[-1].state == STATE_RUNNING) {
        buffer_append_text(next_detail(describer), "preempted");
    }
    if (wake_up < change)
        buffer_format(
            next_detail(describer), "waited %s for a CPU",
            units_format(wrapping_subtract(change->time_ns, wake_up->time_ns), "ns").text);
}

static bool describe_state(struct describer *describer) {
    const struct profile *profile = describer->painter->profile;
    const struct track *track = painter_track(describer->painter, describer->key);
    size_t next = search_after(&track->states, time_ns, describer->start_ns);
    /* A cell shows what woke up in it, so that is what is described. */
    if (next < track->states.count && track->states.items[next].time_ns < describer->end_ns &&
        (!next || is_quiet(track, &track->states.items[next - 1])))
        next++;
    if (!next)
        return false;
    const struct state_change *change = &track->states.items[next - 1];
    describer->start_ns = change->time_ns;
    describer->end_ns = next < track->states.count ? change[1].time_ns : SLICE_UNFINISHED;
    if (track->kind == TRACK_CPU) {
        describer->thread = change->thread;
        if (change->thread)
            append_thread(&describer->title, profile, change->thread);
        else
            buffer_append_text(&describer->title, "idle");
        return true;
    }
    buffer_append_text(&describer->title, track_totals_state_name(change->state));
    if (change->state == STATE_RUNNING)
        buffer_format(&describer->title, " on cpu %d", change->cpu);
    describe_wake_up(describer, track, change);
    if (!describer->detail.size)
        append_thread(&describer->detail, profile, describer->thread);
    return true;
}

static void append_value(struct buffer *out, double value, const char *unit) {
    if (strcmp(unit, "bytes") == 0 || strcmp(unit, "ns") == 0)
        buffer_append_text(out, units_format(round_to_integer(value), unit).text);
    else if (value == (double)round_to_integer(value))
        buffer_format(out, "%s %s", units_format(round_to_integer(value), "count").text, unit);
    else
        buffer_format(out, "%.6g %s", value, unit);
}

static bool describe_counter(struct describer *describer) {
    const struct painter *painter = describer->painter;
    const struct track *track = painter_track(painter, describer->key);
    size_t first = search_after(&track->values, time_ns, describer->start_ns);
    size_t end = search_from(&track->values, time_ns, describer->end_ns);
    if (!end || end < first)
        return false;
    first -= first > 0;
    const char *unit = profile_text(painter->profile, track->unit);
    describer->start_ns = track->values.items[first].time_ns;
    describer->end_ns =
        first + 1 < track->values.count ? track->values.items[first + 1].time_ns : SLICE_UNFINISHED;
    buffer_format(&describer->title, "%s  ", profile_text(painter->profile, track->name));
    append_value(&describer->title, track->values.items[first].value, unit);

    if (end > first + 1) {
        buffer_format(next_detail(describer), "%zu values in this cell, the highest ", end - first);
        append_value(&describer->detail,
                     track_index_highest(&painter->index->tracks.items[describer->key.id], track,
                                         first, end),
                     unit);
    }
    return true;
}

static bool describe_log_line(struct describer *describer) {
    const struct profile *profile = describer->painter->profile;
    size_t index = cells_log_line(describer->painter, describer->column);
    if (index == SIZE_MAX)
        return false;
    const struct log_line *line = &profile->timeline.logs.items[index];
    describer->start_ns = describer->end_ns = line->time_ns;
    describer->thread = line->thread;
    buffer_format(&describer->title, "%s from %s", logs_priority_name(line->priority),
                  profile_text(profile, line->tag));
    buffer_append_text(&describer->detail, profile_text(profile, line->message));
    return true;
}

static bool describe_dump(struct describer *describer) {
    const struct profile *profile = describer->painter->profile;
    vector_each (dump, &profile->heap_dumps) {
        if (dump->process != describer->key.id ||
            painter_column(describer->painter, dump->time_ns) != describer->column)
            continue;
        describer->start_ns = describer->end_ns = dump->time_ns;
        buffer_format(&describer->title, "heap dump %s", profile_text(profile, dump->heap_name));
        return true;
    }
    return false;
}

struct picture_focus focus_describe(const struct painter *painter, const struct row *row,
                                    int column) {
    static bool (*const describers[])(struct describer *) = {
        [ROW_THREAD] = describe_sample, [ROW_FRAMES] = describe_sample,
        [ROW_SLICES] = describe_slice,  [ROW_STATES] = describe_state,
        [ROW_CPU] = describe_state,     [ROW_COUNTER] = describe_counter,
        [ROW_DUMPS] = describe_dump,    [ROW_LOGS] = describe_log_line,
    };
    const struct profile *profile = painter->profile;
    struct describer describer = {painter,
                                  row->key,
                                  column,
                                  painter_time(painter, column),
                                  painter_time(painter, column + 1),
                                  row->thread};
    struct picture_focus focus = {row->key.kind != ROW_GROUP &&
                                  describers[row->key.kind](&describer)};
    focus.is_unfinished = describer.end_ns == SLICE_UNFINISHED;
    int64_t duration_ns = painter->picture->duration_ns;
    focus.start_ns =
        MIN(MAX(wrapping_subtract(describer.start_ns, profile->start_ns), 0), duration_ns);
    focus.end_ns =
        focus.is_unfinished ? duration_ns : wrapping_subtract(describer.end_ns, profile->start_ns);
    focus.end_ns = MIN(MAX(focus.end_ns, focus.start_ns), duration_ns * 2);
    focus.title = buffer_take_text(&describer.title);
    focus.detail = buffer_take_text(&describer.detail);
    focus.function = describer.function;
    focus.tid = profile->tasks.threads.items[describer.thread].tid;
    focus.pid = row->group == GROUP_CPUS ? -1 : profile->tasks.processes.items[row->group].pid;
    return focus;
}
