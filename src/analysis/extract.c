#include "analysis/extract.h"

#include "analysis/side.h"

struct extractor {
    struct side *side;
    struct profile *part;
    vector_u32 callsites; /* by the shape's prefix */
    vector_u32 uncopied;
};

static string_id copy_text(const struct extractor *extractor, string_id id) {
    return profile_intern(extractor->part, profile_text(extractor->side->profile, id));
}

/* Tasks keep their ids. */
static void copy_surroundings(const struct extractor *extractor) {
    const struct profile *whole = extractor->side->profile;
    struct profile *part = extractor->part;
    for (process_id id = 1; id < whole->tasks.processes.count; id++)
        vector_push(&part->tasks.processes,
                    (struct process){whole->tasks.processes.items[id].pid,
                                     copy_text(extractor, tasks_process_name(&whole->tasks, id))});
    for (thread_id id = 1; id < whole->tasks.threads.count; id++) {
        struct thread thread = whole->tasks.threads.items[id];
        thread.name = copy_text(extractor, thread.name);
        vector_push(&part->tasks.threads, thread);
    }
    vector_each (fact, &whole->facts)
        profile_set_fact(part, profile_text(whole, fact->key), profile_text(whole, fact->value));
    health_merge(&part->health, &whole->health);
}

static callsite_id copy_stack(struct extractor *extractor, prefix_id prefix) {
    const struct prefixes *prefixes = &extractor->side->shape.prefixes;
    struct profile *part = extractor->part;
    vector_extend(&extractor->callsites, prefixes_count(prefixes));
    for (; prefix && !extractor->callsites.items[prefix];
         prefix = prefixes->entries.items[prefix].parent)
        vector_push(&extractor->uncopied, prefix);
    callsite_id callsite = extractor->callsites.items[prefix];
    while (extractor->uncopied.count) {
        prefix = extractor->uncopied.items[--extractor->uncopied.count];
        function_id id = prefixes_function(prefixes, prefix);
        const struct function *function = &extractor->side->naming.functions->entries.items[id];
        struct frame frame = {id, .given.name = profile_intern(part, function->name)};
        if (*function->module)
            frame.module = stacks_module(&part->stacks, &part->strings,
                                         profile_intern(part, function->module), 0);
        callsite = extractor->callsites.items[prefix] =
            stacks_callsite(&part->stacks, callsite, stacks_frame(&part->stacks, &frame));
    }
    return callsite;
}

static struct samples *add_table(struct extractor *extractor, const struct samples *table,
                                 struct scope *scope) {
    const struct profile *whole = extractor->side->profile;
    struct profile *part = extractor->part;
    if (table->kind == SAMPLES_HEAP && !part->heap_dumps.count) {
        vector_each (dump, &whole->heap_dumps) {
            struct heap_dump copy = *dump;
            copy.heap_name = copy_text(extractor, dump->heap_name);
            if (scope_has_time(scope, dump->time_ns) &&
                (!scope->processes.count || scope->processes.items[dump->process]))
                vector_push(&part->heap_dumps, copy);
        }
    }
    if (table == whole->heap || table == whole->heap_peaks)
        return (table == whole->heap ? heap_changes : heap_peaks)(part);
    struct samples *copy = profile_add_samples(part, table->kind, table->column_count);
    copy->period_ns = table->period_ns;
    vector_each (metric, &whole->metrics)
        if (metric->samples == table)
            profile_add_metric(part, (struct metric){metric->name, metric->unit, metric->kind, copy,
                                                     metric->column});
    return copy;
}

static void copy_rows(struct extractor *extractor, const struct samples *table,
                      struct scope *scope) {
    struct samples *copy = add_table(extractor, table, scope);
    for (size_t row = 0; row < table->rows.count; row++) {
        struct sample sample = table->rows.items[row];
        prefix_id prefix =
            scope_has_row(scope, table, row)
                ? shape_place(&extractor->side->shape, &extractor->side->naming, sample.callsite)
                : 0;
        if (!prefix)
            continue;
        sample.callsite = copy_stack(extractor, prefix);
        samples_add(copy, sample,
                    table->column_count ? table->values.items + row * table->column_count
                                        : &(int64_t){0});
        if (samples_cpu(table, row) >= 0)
            samples_set_cpu(copy, (uint32_t)samples_cpu(table, row));
        if (samples_labels(table, row))
            samples_set_labels(copy, copy_text(extractor, samples_labels(table, row)));
    }
}

/* The metric by which a table is selected, or NULL when it is left out. */
static const struct metric *metric_for(const struct profile *profile, const struct query *query,
                                       const struct metric *chosen, const struct samples *table) {
    if (chosen->samples == table)
        return chosen;
    vector_each (metric, &profile->metrics)
        if (!query->metric && metric->samples == table)
            return metric;
    return NULL;
}

struct profile *extract_run(struct analysis *analysis, const struct query *query,
                            struct error *error) {
    struct side *side = &analysis->now;
    const struct metric *chosen = analysis_metric(analysis, query, error);
    if (!chosen || !analysis_check(analysis, query, error) ||
        !side_shape(side, query, chosen, error))
        return NULL;
    if (!chosen->samples) {
        error_set(
            error,
            "slices cannot be filtered into a new trace: export it whole, or in another format");
        return NULL;
    }
    struct extractor extractor = {side, profile_create()};
    copy_surroundings(&extractor);
    extractor.part->default_metric =
        profile_text(extractor.part, profile_intern(extractor.part, chosen->name));
    vector_each (table, &side->profile->tables) {
        const struct metric *metric = metric_for(side->profile, query, chosen, *table);
        struct scope scope = {0};
        if (metric && scope_resolve(&scope, side->profile, query, metric, NULL))
            copy_rows(&extractor, *table, &scope);
        scope_free(&scope);
    }
    vector_free(&extractor.callsites);
    vector_free(&extractor.uncopied);
    return extractor.part;
}
