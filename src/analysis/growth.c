#include "analysis/growth.h"

#include "analysis/side.h"
#include "base/clock.h"
#include "base/search.h"

/* Fewer steps than this cannot tell a leak from one allocation. */
enum {
    LEAST_RISES = 3
};

/* When one process was dumped. Its heaps are dumped together, so the first one stands for all. */
struct schedule {
    string_id heap_name;
    bool is_known;
    vector_i64 times_ns; /* in the range */
};

struct builder {
    struct side *side;
    struct scope scope;
    struct schedule *schedules; /* by process */
    struct growth *growth;
    struct map row_ids; /* by process and function */
};

static size_t step_count(const struct schedule *schedule) {
    return MIN(MAX(schedule->times_ns.count, 1), GROWTH_STEPS);
}

static void find_schedules(struct builder *builder) {
    const struct profile *profile = builder->side->profile;
    builder->schedules = memory_zeroed(profile->tasks.processes.count, sizeof *builder->schedules);
    vector_each (dump, &profile->heap_dumps) {
        struct schedule *schedule = &builder->schedules[dump->process];
        if (!schedule->is_known)
            *schedule = (struct schedule){dump->heap_name, true};
        bool is_later =
            !schedule->times_ns.count || dump->time_ns > vector_last(&schedule->times_ns);
        if (schedule->heap_name == dump->heap_name && is_later &&
            scope_has_time(&builder->scope, dump->time_ns))
            vector_push(&schedule->times_ns, dump->time_ns);
        builder->growth->dump_count = MAX(builder->growth->dump_count, schedule->times_ns.count);
    }
}

/* Which entry of a history takes a change: that of the nearest dump, or 0 before the range. */
static size_t step_of(const struct builder *builder, const struct schedule *schedule,
                      int64_t time_ns) {
    if (!scope_has_time(&builder->scope, time_ns))
        return 0;
    const vector_i64 *times = &schedule->times_ns;
    size_t dump = search_first(i, times->count, times->items[i] >= time_ns);
    if (dump && (dump == times->count || wrapping_subtract(time_ns, times->items[dump - 1]) <
                                             wrapping_subtract(times->items[dump], time_ns)))
        dump--;
    return 1 + dump * step_count(schedule) / MAX(times->count, 1);
}

static struct growth_row *row_for(struct builder *builder, process_id process,
                                  function_id function) {
    uint32_t *id = map_insert(&builder->row_ids, map_pair(process, function));
    if (!*id) {
        vector_push(&builder->growth->rows,
                    (struct growth_row){
                        function, builder->side->profile->tasks.processes.items[process].pid,
                        .history_count = step_count(&builder->schedules[process]) + 1});
        *id = (uint32_t)builder->growth->rows.count;
    }
    return &builder->growth->rows.items[*id - 1];
}

static void add_changes(struct builder *builder, const struct metric *metric) {
    struct side *side = builder->side;
    struct scope up_to_end = builder->scope;
    up_to_end.after_ns = INT64_MIN;
    for (size_t row = 0; row < metric->samples->rows.count; row++) {
        const struct sample *sample = &metric->samples->rows.items[row];
        int64_t change = metric_value(metric, row);
        if (!change || !scope_has_row(&up_to_end, metric->samples, row))
            continue;
        prefix_id prefix = shape_place(&side->shape, &side->naming, sample->callsite);
        if (!prefix)
            continue;
        process_id process = side->profile->tasks.threads.items[sample->thread].process;
        struct growth_row *site =
            row_for(builder, process, prefixes_function(&side->shape.prefixes, prefix));
        int64_t *entry =
            &site->history[step_of(builder, &builder->schedules[process], sample->time_ns)];
        *entry = wrapping_add(*entry, change);
    }
    builder->scope.label_verdicts = up_to_end.label_verdicts;
}

/* Turns the changes in a history into levels, and judges them. Returns whether any step moved.
 * Steps before a site's first change do not count against it: a leak can start late. */
static bool judge(struct growth_row *row, int64_t duration_ns) {
    size_t rises = 0, steps = 0;
    bool came_back = false;
    for (size_t i = 1; i < row->history_count; i++) {
        rises += row->history[i] > 0;
        steps += steps || row->history[i];
        row->history[i] = wrapping_add(row->history[i], row->history[i - 1]);
        came_back |= steps && row->history[i] <= row->history[0];
    }
    row->unreleased_bytes = row->history[row->history_count - 1];
    row->growth_bytes = wrapping_subtract(row->unreleased_bytes, row->history[0]);
    row->is_rising = rises >= LEAST_RISES && rises * 2 > steps && !came_back;
    if (duration_ns > 0)
        row->bytes_per_second = round_to_integer((double)row->growth_bytes * (double)NS_PER_SECOND /
                                                 (double)duration_ns);
    return steps > 0;
}

static int compare_rows(const void *first, const void *second) {
    const struct growth_row *a = first, *b = second;
    int order = COMPARE(b->growth_bytes, a->growth_bytes);
    order = order ? order : COMPARE(a->pid, b->pid);
    return order ? order : COMPARE(a->function, b->function);
}

static void finish(struct growth *growth, int64_t duration_ns) {
    size_t kept = 0;
    vector_each (row, &growth->rows) {
        if (!judge(row, duration_ns))
            continue;
        growth->growth_bytes = wrapping_add(growth->growth_bytes, row->growth_bytes);
        growth->rows.items[kept++] = *row;
    }
    growth->rows.count = kept;
    vector_sort(&growth->rows, compare_rows);
}

struct growth *growth_run(struct analysis *analysis, const struct query *query,
                          struct error *error) {
    struct side *side = &analysis->now;
    const struct metric *metric =
        side->profile->heap ? profile_find_metric(side->profile, "net-bytes") : NULL;
    if (!metric) {
        error_set(error, "growth needs heap dumps, and this profile has none: record with --heap");
        return NULL;
    }
    struct query charged = *query;
    charged.skip_allocator = true;
    struct builder builder = {side};
    if (scope_resolve(&builder.scope, side->profile, query, metric, error) &&
        side_shape(side, &charged, metric, error)) {
        builder.growth = memory_zeroed(1, sizeof *builder.growth);
        find_schedules(&builder);
        add_changes(&builder, metric);
        finish(builder.growth, scope_duration_ns(side->profile, query));
        vector_copy(&builder.growth->functions, &analysis->functions.entries);
        for (size_t i = 0; i < side->profile->tasks.processes.count; i++)
            vector_free(&builder.schedules[i].times_ns);
        free(builder.schedules);
    }
    scope_free(&builder.scope);
    map_free(&builder.row_ids);
    return builder.growth;
}

void growth_free(struct growth *growth) {
    if (!growth)
        return;
    vector_free(&growth->functions);
    vector_free(&growth->rows);
    free(growth);
}
