#include "analysis/sums.h"

#include "analysis/slice_walk.h"

void sums_free(struct sums *sums) {
    scope_free(&sums->scope);
    vector_free(&sums->dense);
    vector_free(&sums->keyed);
    map_free(&sums->keyed_ids);
    *sums = (struct sums){0};
}

bool sums_answer(const struct sums *sums, const struct sums_question *question,
                 const struct scope *scope) {
    const struct sums_question *asked = &sums->question;
    return asked->metric.name == question->metric.name &&
           asked->metric.samples == question->metric.samples &&
           asked->metric.column == question->metric.column && asked->key == question->key &&
           asked->time_shift == question->time_shift && asked->slice_key == question->slice_key &&
           asked->shape_generation == question->shape_generation &&
           scope_continues(&sums->scope, scope);
}

static int64_t *keyed_slot(struct sums *sums, uint64_t key) {
    if (sums->keyed.count && vector_last(&sums->keyed).key == key)
        return &vector_last(&sums->keyed).sum;
    uint32_t *id = map_insert(&sums->keyed_ids, key);
    if (!*id) {
        vector_push(&sums->keyed, (struct keyed_sum){key});
        *id = (uint32_t)sums->keyed.count;
    }
    return &sums->keyed.items[*id - 1].sum;
}

static inline void add(struct sums *sums, struct sample sample, int64_t value) {
    int64_t *slot;
    if (sums->question.key == SUMS_BY_CALLSITE)
        slot = &sums->dense.items[sample.callsite];
    else if (sums->question.key == SUMS_BY_THREAD)
        slot = &sums->dense.items[sample.thread];
    else if (sums->question.key != SUMS_BY_TIME)
        slot = keyed_slot(sums, map_pair(sample.thread, sample.callsite));
    else
        slot = keyed_slot(sums, (uint64_t)(sample.time_ns >> sums->question.time_shift));
    *slot = wrapping_add(*slot, value);
}

static void make_room(struct sums *sums, const struct profile *profile) {
    if (sums->question.key == SUMS_BY_CALLSITE)
        vector_extend(&sums->dense, profile->stacks.callsites.count);
    else if (sums->question.key == SUMS_BY_THREAD)
        vector_extend(&sums->dense, profile->tasks.threads.count);
}

static bool keeps(const struct sums *sums, callsite_id callsite) {
    return !sums->question.shape || shape_keeps(sums->question.shape, callsite);
}

static bool add_rows(struct sums *sums, const atomic_bool *cancel) {
    const struct metric metric = sums->question.metric;
    size_t row = sums->progress;
    for (size_t end; (end = scope_next_block(&sums->scope, metric.samples, &row)) > row;) {
        if (cancel && *cancel)
            return false;
        for (; row < end; row++) {
            if (!scope_has_row(&sums->scope, metric.samples, row))
                continue;
            struct sample sample = metric.samples->rows.items[row];
            if (sums->question.key == SUMS_BY_LABELS)
                sample.thread = samples_labels(metric.samples, row);
            /* A branch on this would be mispredicted for every other row. */
            add(sums, sample, metric_value(&metric, row) * keeps(sums, sample.callsite));
        }
        sums->progress = row;
    }
    sums->progress = row;
    return true;
}

/* Spreads a slice over the steps that it spans. */
static void add_over_time(struct sums *sums, const struct slice *slice, int sign) {
    int shift = sums->question.time_shift;
    for (int64_t time_ns = slice->start_ns; time_ns < slice->end_ns;) {
        int64_t step_end_ns = saturating_add(time_ns | ((INT64_C(1) << shift) - 1), 1);
        int64_t next_ns = MIN(step_end_ns, slice->end_ns);
        add(sums, (struct sample){time_ns}, sign * (next_ns - time_ns));
        time_ns = next_ns;
    }
}

/* `frames` remembers the frame of each label. */
static callsite_id stack_of_slice(struct slice_walk *walk, vector_u32 *frames) {
    struct stacks *stacks = &walk->profile->stacks;
    string_id label = slice_walk_label(walk);
    vector_extend(frames, label + 1);
    if (!frames->items[label])
        frames->items[label] =
            stacks_frame(stacks, &(struct frame){.flags = FRAME_SLICE, .given.name = label});
    return stacks_callsite(stacks, walk->parent_note, frames->items[label]);
}

/* A slice adds its length to its own stack and takes it from its parent's, which leaves self time.
 * Where stacks are not told apart, the two cancel unless a filter keeps just one of them. */
static void add_slice(struct sums *sums, const struct slice_walk *walk) {
    if (sums_key_has_callsite(sums->question.key)) {
        add(sums, (struct sample){0, walk->thread, *walk->note}, walk->length_ns);
        if (walk->has_finished_parent)
            add(sums, (struct sample){0, walk->thread, walk->parent_note}, -walk->length_ns);
        return;
    }
    int sign =
        keeps(sums, *walk->note) - (walk->has_finished_parent && keeps(sums, walk->parent_note));
    if (sign && sums->question.key == SUMS_BY_TIME)
        add_over_time(sums, walk->slice, sign);
    else if (sign)
        add(sums, (struct sample){.thread = walk->thread}, sign * walk->length_ns);
}

static bool add_slices(struct sums *sums, struct profile *profile, const atomic_bool *cancel) {
    bool needs_stacks = sums_key_has_callsite(sums->question.key) || sums->question.shape;
    struct slice_walk walk = slice_walk_start(profile, &sums->scope, sums->question.slice_key);
    vector_u32 frames = {0};
    while (!(cancel && *cancel) && slice_walk_next(&walk)) {
        if (needs_stacks) {
            *walk.note = stack_of_slice(&walk, &frames);
            make_room(sums, profile);
        }
        if (walk.length_ns > 0)
            add_slice(sums, &walk);
    }
    bool is_whole = slice_walk_is_done(&walk);
    if (needs_stacks)
        edges_free(&profile->stacks.callsite_index);
    slice_walk_free(&walk);
    vector_free(&frames);
    return is_whole;
}

bool sums_update(struct sums *sums, struct profile *profile, const struct sums_question *question,
                 struct scope *scope, const atomic_bool *cancel) {
    bool is_slices = question->metric.kind == METRIC_SLICES;
    uint64_t stamp = is_slices ? slice_walk_stamp(profile) : 0;
    if (!sums_answer(sums, question, scope) || (is_slices && sums->progress != stamp))
        sums_free(sums);
    scope_free(&sums->scope);
    sums->scope = *scope;
    *scope = (struct scope){0};
    sums->question = *question;
    make_room(sums, profile);
    if (!is_slices)
        return add_rows(sums, cancel);
    if (sums->progress != stamp && !add_slices(sums, profile, cancel))
        return false;
    sums->progress = stamp;
    return true;
}
