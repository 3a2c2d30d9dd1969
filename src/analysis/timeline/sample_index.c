#include "analysis/timeline/sample_index.h"

#include "base/clock.h"
#include "base/search.h"

enum {
    GAPS_TO_ESTIMATE_FROM = 255
};

void sample_index_free(struct sample_index *index) {
    vector_each (thread, &index->threads)
        vector_free(&thread->rows);
    vector_free(&index->threads);
    vector_free(&index->depths);
    shape_free(&index->shape);
    *index = (struct sample_index){0};
}

static const struct samples *choose_table(const struct profile *profile,
                                          const struct metric *metric) {
    if (metric && metric->samples && metric->samples->kind == SAMPLES_CPU)
        return metric->samples;
    vector_each (table, &profile->tables)
        if ((*table)->kind == SAMPLES_CPU && (*table)->rows.count)
            return *table;
    return NULL;
}

static int64_t time_at(const struct sample_index *index, const struct thread_samples *thread,
                       size_t position) {
    return index->samples->rows.items[thread->rows.items[position]].time_ns;
}

static int compare_rows(const void *first, const void *second, void *samples) {
    const struct sample *rows = ((const struct samples *)samples)->rows.items;
    return COMPARE(rows[*(const uint32_t *)first].time_ns, rows[*(const uint32_t *)second].time_ns);
}

static void sort_new_rows(struct sample_index *index) {
    const struct samples *samples = index->samples;
    for (; index->sorted_rows < samples->rows.count; index->sorted_rows++) {
        const struct sample *sample = &samples->rows.items[index->sorted_rows];
        struct thread_samples *thread = &index->threads.items[sample->thread];
        thread->is_unsorted |=
            thread->rows.count && time_at(index, thread, thread->rows.count - 1) > sample->time_ns;
        vector_push(&thread->rows, (uint32_t)index->sorted_rows);
    }
    vector_each (thread, &index->threads) {
        if (thread->is_unsorted)
            qsort_r(thread->rows.items, thread->rows.count, sizeof(uint32_t), compare_rows,
                    (void *)samples);
        thread->is_unsorted = false;
    }
}

/* The median gap of the busiest thread, for an event whose period is not a time. */
static int64_t estimate_period(const struct sample_index *index) {
    const struct thread_samples *busiest = index->threads.items;
    vector_each (thread, &index->threads)
        if (thread->rows.count > busiest->rows.count)
            busiest = thread;
    if (busiest->rows.count < 2)
        return NS_PER_MS;
    int64_t gaps[GAPS_TO_ESTIMATE_FROM];
    size_t count = MIN(busiest->rows.count - 1, COUNT_OF(gaps));
    for (size_t i = 0; i < count; i++) {
        size_t position = i * (busiest->rows.count - 1) / count;
        gaps[i] = wrapping_subtract(time_at(index, busiest, position + 1),
                                    time_at(index, busiest, position));
    }
    qsort(gaps, count, sizeof *gaps, vector_compare_i64);
    return MAX(gaps[count / 2], 1);
}

static prefix_id leaf_of(struct sample_index *index, callsite_id callsite) {
    prefix_id leaf = shape_place(&index->shape, index->naming, callsite);
    const struct prefixes *prefixes = &index->shape.prefixes;
    vector_extend(&index->depths, 1);
    while (index->depths.count < prefixes_count(prefixes))
        vector_push(&index->depths,
                    index->depths.items[prefixes->entries.items[index->depths.count].parent] + 1);
    return leaf;
}

static void measure_new_rows(struct sample_index *index) {
    if (index->shape_generation != index->shape.generation) {
        index->shape_generation = index->shape.generation;
        index->measured_rows = index->depths.count = 0;
        vector_each (thread, &index->threads)
            thread->deepest = 0;
    }
    for (; index->measured_rows < index->samples->rows.count; index->measured_rows++) {
        const struct sample *sample = &index->samples->rows.items[index->measured_rows];
        prefix_id leaf = leaf_of(index, sample->callsite);
        uint32_t *deepest = &index->threads.items[sample->thread].deepest;
        *deepest = MAX(*deepest, index->depths.items[leaf]);
    }
}

bool sample_index_update(struct sample_index *index, struct naming *naming,
                         const struct query *query, const struct metric *metric,
                         const atomic_bool *cancel, struct error *error) {
    const struct samples *samples = choose_table(naming->profile, metric);
    if (samples != index->samples)
        sample_index_free(index);
    index->samples = samples;
    index->naming = naming;
    vector_extend(&index->threads, naming->profile->tasks.threads.count);
    if (!samples)
        return true;
    struct query shaping = *query;
    shaping.skip_allocator = false;
    if (!shape_update(&index->shape, naming, &shaping, cancel, error))
        return false;
    sort_new_rows(index);
    measure_new_rows(index);
    index->period_ns = samples->period_ns > 0 ? samples->period_ns : estimate_period(index);
    return true;
}

struct sample_column sample_index_column(struct sample_index *index,
                                         const struct thread_samples *thread, size_t position) {
    uint32_t row = thread->rows.items[position];
    const struct sample *sample = &index->samples->rows.items[row];
    int64_t end_ns = saturating_add(sample->time_ns, index->period_ns);
    if (position + 1 < thread->rows.count &&
        time_at(index, thread, position + 1) <= saturating_add(end_ns, index->period_ns / 2))
        end_ns = time_at(index, thread, position + 1);
    return (struct sample_column){sample->time_ns, end_ns, samples_cpu(index->samples, row),
                                  leaf_of(index, sample->callsite)};
}

size_t sample_index_search(struct sample_index *index, const struct thread_samples *thread,
                           int64_t time_ns) {
    size_t next = search_first(i, thread->rows.count, time_at(index, thread, i) > time_ns);
    return next && sample_index_column(index, thread, next - 1).end_ns > time_ns ? next - 1 : next;
}

prefix_id sample_index_ancestor(const struct sample_index *index, prefix_id leaf, uint32_t depth) {
    if (index->depths.items[leaf] <= depth)
        return 0;
    while (index->depths.items[leaf] > depth + 1)
        leaf = index->shape.prefixes.entries.items[leaf].parent;
    return leaf;
}
