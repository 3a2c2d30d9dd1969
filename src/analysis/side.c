#include "analysis/side.h"

void side_init(struct side *side, struct profile *profile, struct functions *functions) {
    *side = (struct side){profile, {profile, functions}};
}

void side_free(struct side *side) {
    naming_free(&side->naming);
    shape_free(&side->shape);
    for (size_t i = 0; i < SUMS_KEPT; i++)
        sums_free(&side->sums[i]);
}

static struct sums *choose_sums(struct side *side, const struct sums_question *question,
                                const struct scope *scope) {
    bool is_large = sums_key_has_callsite(question->key);
    struct sums *first = side->sums + (is_large ? 0 : LARGE_SUMS_KEPT), *oldest = first;
    for (struct sums *sums = first; sums < side->sums + (is_large ? LARGE_SUMS_KEPT : SUMS_KEPT);
         sums++) {
        if (sums_answer(sums, question, scope))
            return sums;
        if (sums->last_use < oldest->last_use)
            oldest = sums;
    }
    return oldest;
}

static const struct sums *answer(struct side *side, const struct query *query,
                                 struct sums_question question, struct error *error) {
    const struct metric *metric = &question.metric;
    if (metric->kind == METRIC_SLICES)
        question.slice_key =
            profile_intern(side->profile, query->slice_key ? query->slice_key : "subject");
    struct scope scope;
    if (!scope_resolve(&scope, side->profile, query, metric, error)) {
        scope_free(&scope);
        return NULL;
    }
    struct sums *sums = choose_sums(side, &question, &scope);
    bool is_whole = sums_update(sums, side->profile, &question, &scope, side->cancel);
    sums->last_use = ++side->uses;
    if (!is_whole)
        error_set(error, "cancelled");
    return is_whole ? sums : NULL;
}

const struct sums *side_sums(struct side *side, const struct query *query,
                             const struct metric *metric, enum sums_key key, int time_shift,
                             struct error *error) {
    struct sums_question question = {*metric, key, time_shift};
    if (sums_key_has_callsite(key) || !query_selects_stacks(query))
        return answer(side, query, question, error);
    /* Slices get their callsites when they are first summed by them. */
    if (metric->kind == METRIC_SLICES &&
        !answer(side, query, (struct sums_question){*metric, SUMS_BY_CALLSITE}, error))
        return NULL;
    /* Who is charged makes no difference here, so the shape is not built anew for that. */
    struct query shaping = *query;
    shaping.skip_allocator = side->shape.query.skip_allocator;
    if (!shape_update(&side->shape, &side->naming, &shaping, side->cancel, error))
        return NULL;
    question.shape = &side->shape;
    question.shape_generation = side->shape.generation;
    return answer(side, query, question, error);
}

bool side_shape(struct side *side, const struct query *query, const struct metric *metric,
                struct error *error) {
    struct query shaping = *query;
    shaping.skip_allocator &= metric->samples && metric->samples->kind == SAMPLES_HEAP;
    return shape_update(&side->shape, &side->naming, &shaping, side->cancel, error);
}

static void add_weight(vector_i64 *self, const struct prefixes *prefixes, prefix_id prefix,
                       int64_t weight) {
    vector_extend(self, prefixes_count(prefixes));
    if (prefix)
        self->items[prefix] = wrapping_add(self->items[prefix], weight);
}

static struct tree *plain_tree(struct side *side, const struct sums *sums) {
    const struct prefixes *prefixes = &side->shape.prefixes;
    vector_i64 self = {0};
    vector_extend(&self, prefixes_count(prefixes));
    for (callsite_id callsite = 0; callsite < sums->dense.count; callsite++)
        if (sums->dense.items[callsite])
            add_weight(&self, prefixes, shape_place(&side->shape, &side->naming, callsite),
                       sums->dense.items[callsite]);
    struct tree *tree = prefixes_to_tree(prefixes, self.items, NULL);
    vector_free(&self);
    return tree;
}

/* The shape's tree, copied under a root for each owner as far as that owner has weight in it. */
struct forest {
    struct prefixes prefixes;
    struct map copies; /* by the owner's root and the shape's prefix */
    vector_u32 uncopied;
};

static prefix_id copy_path(struct forest *forest, const struct prefixes *source, prefix_id root,
                           prefix_id prefix) {
    prefix_id copy = 0;
    for (; prefix && !(copy = map_get(&forest->copies, map_pair(root, prefix)));
         prefix = source->entries.items[prefix].parent)
        vector_push(&forest->uncopied, prefix);
    copy = copy ? copy : root;
    while (forest->uncopied.count) {
        prefix = forest->uncopied.items[--forest->uncopied.count];
        copy = prefixes_intern(&forest->prefixes, copy, prefixes_function(source, prefix));
        map_put(&forest->copies, map_pair(root, prefix), copy);
    }
    return copy;
}

static function_id root_function(struct side *side, const struct sums *sums,
                                 const struct query *query, uint32_t owner) {
    return sums->question.key == SUMS_BY_LABELS
               ? naming_labels(&side->naming, owner)
               : naming_task(&side->naming, owner, query->grouping == GROUP_PROCESS);
}

static struct tree *tree_by_owner(struct side *side, const struct sums *sums,
                                  const struct query *query) {
    struct forest forest = {0};
    vector_u32 roots = {0}; /* by owner: a thread, or labels */
    vector_i64 self = {0};
    vector_extend(&self, 1);
    vector_each (entry, &sums->keyed) {
        uint32_t owner = (uint32_t)(entry->key >> 32);
        prefix_id prefix = shape_place(&side->shape, &side->naming, (callsite_id)entry->key);
        if (!prefix)
            continue;
        vector_extend(&roots, (size_t)owner + 1);
        prefix_id *root = &roots.items[owner];
        if (!*root)
            *root = prefixes_intern(&forest.prefixes, 0, root_function(side, sums, query, owner));
        prefix =
            query->omits_stacks ? *root : copy_path(&forest, &side->shape.prefixes, *root, prefix);
        add_weight(&self, &forest.prefixes, prefix, entry->sum);
    }
    struct tree *tree = prefixes_to_tree(&forest.prefixes, self.items, NULL);
    prefixes_free(&forest.prefixes);
    map_free(&forest.copies);
    vector_free(&forest.uncopied);
    vector_free(&self);
    vector_free(&roots);
    return tree;
}

struct tree *side_tree(struct side *side, const struct query *query, const struct metric *metric,
                       struct error *error) {
    enum sums_key key = SUMS_BY_CALLSITE;
    if (query->grouping == GROUP_THREAD || query->grouping == GROUP_PROCESS)
        key = SUMS_BY_BOTH;
    else if (query->splits_labels && metric->samples && metric->samples->labels.count)
        key = SUMS_BY_LABELS;
    const struct sums *sums = side_sums(side, query, metric, key, 0, error);
    if (!sums || !side_shape(side, query, metric, error))
        return NULL;
    return key == SUMS_BY_CALLSITE ? plain_tree(side, sums) : tree_by_owner(side, sums, query);
}
