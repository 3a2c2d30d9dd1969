#include "analysis/summary.h"

#include "analysis/side.h"

/* The query less the filters that the metric cannot serve. It shares the query's texts. */
static struct query served_part(const struct profile *profile, const struct query *query,
                                const struct metric *metric) {
    struct query part = *query;
    part.grouping = query->grouping == GROUP_THREAD ? GROUP_FUNCTION : query->grouping;
    if (!scope_metric_has_time(metric))
        part.from_ns = part.has_end = 0;
    if (!scope_metric_has_threads(profile, metric))
        part.threads.count = 0;
    if (!metric->samples || !metric->samples->labels.count)
        part.labels.count = 0;
    return part;
}

static void add_metric(struct summary *summary, struct side *side, const struct query *query,
                       const struct metric *metric) {
    struct metric_total entry = {
        metric->name,
        metric->unit,
        .is_heap = metric->samples && metric->samples->kind == SAMPLES_HEAP,
        .is_level = metric->kind == METRIC_LEVEL,
        .has_threads = scope_metric_has_threads(side->profile, metric),
        .has_time = scope_metric_has_time(metric),
    };
    struct query part = served_part(side->profile, query, metric);
    const struct sums *sums = side_sums(side, &part, metric, SUMS_BY_THREAD, 0, NULL);
    for (size_t i = 0; sums && i < sums->dense.count; i++)
        entry.total = wrapping_add(entry.total, sums->dense.items[i]);
    vector_push(&summary->metrics, entry);
}

static int compare_tasks(const void *first, const void *second) {
    const struct task_total *a = first, *b = second;
    int order = COMPARE(b->total, a->total);
    order = order ? order : COMPARE(a->pid, b->pid);
    return order ? order : COMPARE(a->tid, b->tid);
}

static void add_tasks(struct summary *summary, struct side *side, const struct query *query,
                      const struct metric *metric) {
    const struct profile *profile = side->profile;
    const struct tasks *tasks = &profile->tasks;
    const struct sums *sums = NULL;
    if (metric) {
        struct query part = served_part(profile, query, metric);
        part.processes = part.threads = (vector_text){0};
        sums = side_sums(side, &part, metric, SUMS_BY_THREAD, 0, NULL);
    }
    for (process_id id = 1; id < tasks->processes.count; id++) {
        const char *name = profile_text(profile, tasks_process_name(tasks, id));
        vector_push(&summary->processes,
                    (struct task_total){tasks->processes.items[id].pid, -1, name, name});
    }
    for (thread_id id = 1; id < tasks->threads.count; id++) {
        const struct thread *thread = &tasks->threads.items[id];
        struct task_total entry = {-1, thread->tid,
                                   profile_text(profile, tasks_thread_name(tasks, id)), "",
                                   sums ? sums->dense.items[id] : 0};
        if (thread->process && thread->process <= summary->processes.count) {
            struct task_total *process = &summary->processes.items[thread->process - 1];
            process->total = wrapping_add(process->total, entry.total);
            entry.pid = process->pid;
            entry.process_name = process->name;
        }
        vector_push(&summary->threads, entry);
    }
    vector_sort(&summary->processes, compare_tasks);
    vector_sort(&summary->threads, compare_tasks);
}

static void add_findings(findings *health, const struct profile *profile, int severity,
                         const char *side) {
    vector_each (finding, &profile->health)
        if ((int)finding->severity == severity)
            health_add(health, finding->id, finding->severity, finding->count, "%s%s", side,
                       finding->message);
}

findings summary_findings(const struct analysis *analysis) {
    const struct profile *before = analysis->before.profile;
    findings health = {0};
    for (int severity = SEVERITY_LOSS; severity >= SEVERITY_NOTE; severity--) {
        if (before)
            add_findings(&health, before, severity, "Before: ");
        add_findings(&health, analysis->now.profile, severity, before ? "After: " : "");
    }
    return health;
}

static void add_dump_times(struct summary *summary, const struct profile *profile) {
    vector_i64 *times = &summary->dump_times_ns;
    vector_each (dump, &profile->heap_dumps)
        vector_push(times, wrapping_subtract(dump->time_ns, profile->start_ns));
    vector_sort(times, vector_compare_i64);
    size_t kept = 0;
    vector_each (time_ns, times)
        if (!kept || times->items[kept - 1] != *time_ns)
            times->items[kept++] = *time_ns;
    times->count = kept;
}

struct summary *summary_run(struct analysis *analysis, const struct query *query) {
    struct side *side = &analysis->now;
    const struct profile *profile = side->profile;
    const struct metric *metric = analysis_metric(analysis, query, NULL);
    struct summary *summary = memory_zeroed(1, sizeof *summary);
    *summary = (struct summary){
        .format = profile->format,
        .metric = metric ? metric->name : NULL,
        .duration_ns = profile_duration_ns(profile),
        .sched_switches = profile->timeline.sched_switch_count,
        .slices = profile->timeline.slice_count,
        .counter_values = profile->timeline.counter_value_count,
        .log_lines = (int64_t)profile->timeline.logs.count,
        .has_timeline = profile->timeline.tracks.count > 1,
    };
    vector_each (table, &profile->tables)
        summary->has_timeline |= (*table)->kind == SAMPLES_CPU && (*table)->rows.count;
    vector_each (entry, &profile->metrics)
        if (!analysis->before.profile || profile_find_metric(analysis->before.profile, entry->name))
            add_metric(summary, side, query, entry);
    vector_each (fact, &profile->facts)
        vector_push(&summary->facts, (struct named_text){profile_text(profile, fact->key),
                                                         profile_text(profile, fact->value)});
    add_tasks(summary, side, query, metric);
    summary->health = summary_findings(analysis);
    add_dump_times(summary, profile);
    return summary;
}

static bool has_weight(struct side *side, const struct query *query, const struct metric *metric) {
    const struct sums *sums = side_sums(side, query, metric, SUMS_BY_THREAD, 0, NULL);
    for (size_t i = 0; sums && i < sums->dense.count; i++)
        if (sums->dense.items[i])
            return true;
    return false;
}

bool summary_filters_leave_nothing(struct analysis *analysis, const struct query *query) {
    const struct metric *metric = analysis_metric(analysis, query, NULL);
    struct query unfiltered = *query;
    unfiltered.filters.count = 0;
    return metric && query_selects_stacks(query) && !has_weight(&analysis->now, query, metric) &&
           has_weight(&analysis->now, &unfiltered, metric);
}

void summary_free(struct summary *summary) {
    if (!summary)
        return;
    vector_free(&summary->metrics);
    vector_free(&summary->processes);
    vector_free(&summary->threads);
    vector_free(&summary->facts);
    vector_free(&summary->dump_times_ns);
    health_free(&summary->health);
    free(summary);
}
