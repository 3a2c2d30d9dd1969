#include "analysis/track_totals.h"

#include "analysis/side.h"

const char *track_totals_state_name(enum thread_state state) {
    static const char *const names[STATE_COUNT] = {"unknown", "running", "runnable", "sleeping",
                                                   "blocked", "stopped", "ended"};
    return names[state];
}

static void add_states(struct thread_row *row, const struct track *track,
                       const struct scope *scope) {
    for (size_t i = 0; i < track->states.count; i++) {
        const struct state_change *change = &track->states.items[i];
        int64_t end_ns = i + 1 < track->states.count ? change[1].time_ns : scope->profile->end_ns;
        int64_t length_ns = scope_overlap(scope, change->time_ns, end_ns);
        row->state_ns[change->state] =
            saturating_add(row->state_ns[change->state], MAX(length_ns, 0));
    }
}

static int compare_threads(const void *first, const void *second) {
    const struct thread_row *a = first, *b = second;
    int order = COMPARE(b->state_ns[STATE_RUNNING], a->state_ns[STATE_RUNNING]);
    order = order ? order : COMPARE(b->weight, a->weight);
    return order ? order : COMPARE(a->tid, b->tid);
}

static void fill_threads(struct analysis *analysis, const struct query *query,
                         const struct scope *scope, thread_rows *rows) {
    const struct profile *profile = scope->profile;
    const struct tasks *tasks = &profile->tasks;
    const struct metric *metric = analysis_metric(analysis, query, NULL);
    const struct sums *sums =
        metric && scope_metric_has_threads(profile, metric)
            ? side_sums(&analysis->now, query, metric, SUMS_BY_THREAD, 0, NULL)
            : NULL;
    vector_extend(rows, tasks->threads.count);
    vector_each (track, &profile->timeline.tracks)
        if (track->kind == TRACK_THREAD_STATE)
            add_states(&rows->items[track->thread], track, scope);
    rows->count = 0;
    for (thread_id id = 1; id < tasks->threads.count; id++) {
        if (!scope_has_thread(scope, id))
            continue;
        const struct thread *thread = &tasks->threads.items[id];
        struct thread_row *row = &rows->items[rows->count++];
        *row = rows->items[id];
        row->pid = tasks->processes.items[thread->process].pid;
        row->tid = thread->tid;
        row->name = profile_text(profile, tasks_thread_name(tasks, id));
        row->process_name = profile_text(profile, tasks_process_name(tasks, thread->process));
        row->weight = sums ? sums->dense.items[id] : 0;
    }
    vector_sort(rows, compare_threads);
}

bool track_totals_threads(struct analysis *analysis, const struct query *query, thread_rows *rows,
                          struct error *error) {
    struct scope scope = {0};
    bool is_served = analysis_check(analysis, query, error) &&
                     scope_resolve(&scope, analysis->now.profile, query, NULL, error);
    if (is_served)
        fill_threads(analysis, query, &scope, rows);
    scope_free(&scope);
    return is_served;
}

static struct counter_row add_up_counter(const struct track *track, const struct scope *scope) {
    const struct profile *profile = scope->profile;
    process_id process =
        track->thread ? profile->tasks.threads.items[track->thread].process : track->process;
    struct counter_row row = {profile_text(profile, track->name),
                              profile_text(profile, track->unit),
                              profile_text(profile, tasks_process_name(&profile->tasks, process)),
                              profile->tasks.processes.items[process].pid, track->cpu};
    vector_each (value, &track->values) {
        if (!scope_has_time(scope, value->time_ns))
            continue;
        if (!row.count++)
            row.first = row.least = row.most = value->value;
        row.last = value->value;
        row.least = MIN(row.least, value->value);
        row.most = MAX(row.most, value->value);
        row.sum += value->value;
    }
    return row;
}

bool track_totals_counters(struct analysis *analysis, const struct query *query, counter_rows *rows,
                           struct error *error) {
    struct scope scope;
    bool is_served = scope_resolve(&scope, analysis->now.profile, query, NULL, error);
    vector_each (track, &analysis->now.profile->timeline.tracks) {
        if (!is_served || track->kind != TRACK_COUNTER || !scope_has_track(&scope, track))
            continue;
        struct counter_row row = add_up_counter(track, &scope);
        if (row.count)
            vector_push(rows, row);
    }
    scope_free(&scope);
    return is_served;
}
