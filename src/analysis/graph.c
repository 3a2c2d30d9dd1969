#include "analysis/graph.h"

#include "analysis/side.h"
#include "base/search.h"

/* A flow is first summed in at most this many buckets, whose width doubles as a capture goes on. */
enum {
    FINE_BUCKETS = 1 << 13
};

static double step_at(const struct graph *graph, int64_t time_ns) {
    double steps = (double)graph->values.count;
    double step = (double)time_ns * steps / (double)MAX(graph->duration_ns, 1);
    return MIN(MAX(step, 0), steps);
}

static size_t step_index(const struct graph *graph, int64_t time_ns) {
    return MIN((size_t)step_at(graph, time_ns), graph->values.count - 1);
}

/* A bucket that straddles two steps is shared between them, so that no pattern appears. */
static void draw_flow(struct graph *graph, const struct sums *sums, int64_t start_ns) {
    int shift = sums->question.time_shift;
    vector_each (bucket, &sums->keyed) {
        int64_t time_ns = wrapping_subtract((int64_t)(bucket->key << shift), start_ns);
        size_t step = step_index(graph, time_ns);
        double first = step_at(graph, time_ns),
               last = step_at(graph, saturating_add(time_ns, INT64_C(1) << shift));
        int64_t later = 0;
        if (shift && last > (double)step + 1) {
            later =
                round_to_integer((double)bucket->sum * (last - (double)step - 1) / (last - first));
            graph->values.items[step + 1] = wrapping_add(graph->values.items[step + 1], later);
        }
        graph->values.items[step] =
            wrapping_add(graph->values.items[step], wrapping_subtract(bucket->sum, later));
    }
}

static int compare_keys(const void *first, const void *second) {
    return COMPARE((int64_t)((const struct keyed_sum *)first)->key,
                   (int64_t)((const struct keyed_sum *)second)->key);
}

static void draw_level(struct graph *graph, const struct sums *sums, int64_t start_ns,
                       int64_t end_ns) {
    VECTOR(struct keyed_sum) changes;
    vector_copy(&changes, &sums->keyed);
    vector_sort(&changes, compare_keys);
    int64_t level = 0;
    size_t next = 0;
    for (size_t step = 0; step < graph->values.count; step++) {
        graph->values.items[step] = level;
        for (; next < changes.count; next++) {
            int64_t time_ns = wrapping_subtract((int64_t)changes.items[next].key, start_ns);
            if (step_index(graph, time_ns) > step)
                break;
            level = wrapping_add(level, changes.items[next].sum);
            graph->values.items[step] = MAX(graph->values.items[step], level);
            if (level > graph->peak) {
                graph->peak = level;
                graph->peak_time_ns = time_ns;
            }
            if (time_ns <= end_ns)
                graph->last = level;
        }
    }
    vector_free(&changes);
}

static int64_t counter_at(const struct track *track, int64_t time_ns) {
    size_t after = search_after(&track->values, time_ns, time_ns);
    return after ? round_to_integer(track->values.items[after - 1].value) : 0;
}

static void draw_rss(struct graph *graph, const struct profile *profile, const struct scope *scope,
                     int64_t end_ns) {
    bool *is_profiled = memory_zeroed(profile->tasks.processes.count, sizeof(bool));
    vector_each (dump, &profile->heap_dumps)
        is_profiled[dump->process] = true;
    vector_each (track, &profile->timeline.tracks) {
        if (track->role != COUNTER_RSS || !is_profiled[track->process] ||
            !scope_has_track(scope, track))
            continue;
        vector_extend(&graph->rss_bytes, graph->values.count);
        for (size_t step = 0; step < graph->values.count; step++) {
            double part = (double)(step + 1) / (double)graph->values.count;
            int64_t time_ns = saturating_add(profile->start_ns,
                                             round_to_integer(part * (double)graph->duration_ns));
            graph->rss_bytes.items[step] =
                saturating_add(graph->rss_bytes.items[step], counter_at(track, time_ns));
        }
        graph->last_rss_bytes = saturating_add(
            graph->last_rss_bytes, counter_at(track, saturating_add(profile->start_ns, end_ns)));
    }
    free(is_profiled);
}

struct graph *graph_run(struct analysis *analysis, const struct query *query, size_t steps) {
    const struct profile *profile = analysis->now.profile;
    const struct metric *metric = analysis_metric(analysis, query, NULL);
    struct graph *graph = memory_zeroed(1, sizeof *graph);
    graph->unit = metric ? metric->unit : "count";
    graph->duration_ns = profile_duration_ns(profile);
    if (!metric || !steps || !profile->has_time || !scope_metric_has_time(metric) ||
        graph->duration_ns < 0)
        return graph;
    bool is_heap = metric->samples && metric->samples->kind == SAMPLES_HEAP;
    int shift = 0;
    while (!is_heap && metric->kind != METRIC_LEVEL && graph->duration_ns >> shift > FINE_BUCKETS)
        shift++;
    struct query whole = *query;
    whole.from_ns = whole.has_end = 0;
    const struct sums *sums = side_sums(&analysis->now, &whole, metric, SUMS_BY_TIME, shift, NULL);
    if (!sums)
        return graph;
    vector_extend(&graph->values, steps);
    int64_t end_ns = query->has_end ? query->to_ns : graph->duration_ns;
    if (metric->kind == METRIC_LEVEL)
        draw_level(graph, sums, profile->start_ns, end_ns);
    else
        draw_flow(graph, sums, profile->start_ns);
    /* Resident memory compares only with the whole heap. */
    if (is_heap && !query_selects_stacks(query) && !query->labels.count)
        draw_rss(graph, profile, &sums->scope, end_ns);
    return graph;
}

void graph_free(struct graph *graph) {
    if (!graph)
        return;
    vector_free(&graph->values);
    vector_free(&graph->rss_bytes);
    free(graph);
}
