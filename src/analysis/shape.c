#include "analysis/shape.h"

#include <string.h>

#include "analysis/allocators.h"

enum {
    MARK_WRAPPER = 1 << MOST_FILTERS,
    MARK_ENTRY = MARK_WRAPPER << 1,
    MARK_KNOWN = MARK_WRAPPER << 2,
    CALLSITES_BETWEEN_CHECKS = 1 << 14,
};

void shape_free(struct shape *shape) {
    free(shape->key);
    query_free(&shape->query);
    for (size_t i = 0; i < MOST_FILTERS; i++)
        pattern_free(shape->patterns[i]);
    prefixes_free(&shape->prefixes);
    vector_free(&shape->placements);
    vector_free(&shape->is_kept);
    vector_free(&shape->frames);
    vector_free(&shape->steps);
    vector_free(&shape->function_marks);
    vector_free(&shape->is_reached);
    *shape = (struct shape){0};
}

static char *key_of(const struct query *query) {
    struct query shaping = {
        .filters = query->filters,
        .grouping = query->grouping >= GROUP_THREAD ? GROUP_FUNCTION : query->grouping,
        .no_inline = query->no_inline,
        .fold_recursion = query->fold_recursion,
        .fold_templates = query->fold_templates,
        .show_interpreter = query->show_interpreter,
        .skip_allocator = query->skip_allocator,
    };
    struct buffer key = {0};
    query_append_arguments(&key, &shaping);
    return buffer_take_text(&key);
}

static void add_placement(struct shape *shape, struct placement placement) {
    uint32_t focus = shape->marks_by_kind[FILTER_FOCUS], drop = shape->marks_by_kind[FILTER_DROP];
    vector_push(&shape->placements, placement);
    vector_push(&shape->is_kept, (placement.marks & (focus | drop)) == focus);
}

static bool start(struct shape *shape, const struct query *query, struct error *error) {
    shape->query = query_copy(query);

    for (size_t i = 0; i < query->filters.count; i++) {
        const struct filter *filter = &query->filters.items[i];
        shape->marks_by_kind[filter->kind] |= 1U << i;
        shape->patterns[i] = pattern_compile(filter->pattern, PATTERN_EXACT_CASE, error);
        if (!shape->patterns[i])
            return false;
    }
    add_placement(shape, (struct placement){0});
    return true;
}

static uint32_t marks_of(struct shape *shape, const struct naming *naming, function_id id) {
    vector_extend(&shape->function_marks, id + 1);
    uint32_t *marks = &shape->function_marks.items[id];
    if (*marks)
        return *marks;
    const struct function *function = &naming->functions->entries.items[id];
    *marks = MARK_KNOWN;
    for (size_t i = 0; i < shape->query.filters.count; i++) {
        bool is_on_module = shape->query.filters.items[i].kind == FILTER_FOLD_LIBRARY;
        if (pattern_matches(shape->patterns[i], is_on_module ? function->module : function->name))
            *marks |= 1U << i;
    }
    enum allocator_part part =
        shape->query.skip_allocator ? allocators_classify(function) : ALLOCATOR_NONE;
    *marks |= part == ALLOCATOR_ENTRY ? MARK_ENTRY : part == ALLOCATOR_WRAPPER ? MARK_WRAPPER : 0;
    return *marks;
}

/* A filter matches a function under its own name, and under the name that the query shows. */
static struct step step_for(struct shape *shape, struct naming *naming, const struct frame *frame,
                            const struct location *location, bool is_inlined) {
    function_id function = naming_function(naming, frame, location, is_inlined);
    uint32_t marks = marks_of(shape, naming, function);
    if (shape->query.fold_templates) {
        function = naming_without_templates(naming, function);
        marks |= marks_of(shape, naming, function);
    }
    if (shape->query.grouping == GROUP_LINE)
        function = naming_line(naming, function, location);
    else if (shape->query.grouping == GROUP_MODULE)
        function = naming_module(naming, frame);
    return (struct step){function, marks | marks_of(shape, naming, function)};
}

static bool is_reached_again(struct shape *shape, function_id function) {
    vector_extend(&shape->is_reached, function + 1);
    bool was_reached = shape->is_reached.items[function];
    shape->is_reached.items[function] = true;
    return was_reached;
}

static struct frame_steps add_steps(struct shape *shape, struct naming *naming, frame_id id) {
    const struct stacks *stacks = &naming->profile->stacks;
    const struct frame *frame = &stacks->frames.items[id];
    size_t first = shape->steps.count, count;
    const struct location *locations = stacks_locations(stacks, id, &count);
    if (shape->query.no_inline)
        count = frame->flags & FRAME_INLINED ? 0 : 1;
    if (frame->flags & FRAME_INTERPRETER && !shape->query.show_interpreter)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        struct location location = locations[i];
        if (!i && !location.name)
            location.name = frame->given.name;
        vector_push(&shape->steps,
                    step_for(shape, naming, frame, &location, i || frame->flags & FRAME_INLINED));
    }
    shape->can_merge |= count != 1 || is_reached_again(shape, vector_last(&shape->steps).function);
    return (struct frame_steps){(uint32_t)first, (uint32_t)count + 1};
}

static bool is_folded(const struct shape *shape, const struct naming *naming, prefix_id parent,
                      struct step step) {
    if (step.marks & shape->marks_by_kind[FILTER_HIDE])
        return true;
    if (shape->query.fold_recursion || shape->query.grouping == GROUP_MODULE)
        if (prefixes_function(&shape->prefixes, parent) == step.function)
            return true;
    const struct function *functions = naming->functions->entries.items;
    return step.marks & shape->marks_by_kind[FILTER_FOLD_LIBRARY] && parent &&
           functions[prefixes_function(&shape->prefixes, parent)].module ==
               functions[step.function].module;
}

static struct placement place(struct shape *shape, struct naming *naming,
                              struct callsite callsite) {
    struct frame_steps *frame = &shape->frames.items[callsite.frame];
    if (!frame->count_plus_one)
        *frame = add_steps(shape, naming, callsite.frame);
    struct placement placement = shape->placements.items[callsite.parent];
    for (uint32_t i = 0; i + 1 < frame->count_plus_one; i++) {
        struct step step = shape->steps.items[frame->first + i];
        placement.marks |= step.marks;
        if (is_folded(shape, naming, placement.prefix, step)) {
            shape->can_merge = true;
            continue;
        }
        placement.prefix = (shape->can_merge ? prefixes_intern : prefixes_add)(
            &shape->prefixes, placement.prefix, step.function);
        if (!(placement.marks & MARK_ENTRY) && !(step.marks & MARK_WRAPPER))
            placement.charged = placement.prefix;
    }
    return placement;
}

bool shape_update(struct shape *shape, struct naming *naming, const struct query *query,
                  const atomic_bool *cancel, struct error *error) {
    const struct stacks *stacks = &naming->profile->stacks;
    char *key = key_of(query);
    if (!shape->key || strcmp(shape->key, key) != 0 ||
        shape->names_version != stacks->names_version) {
        uint64_t generation = shape->generation;
        shape_free(shape);
        shape->generation = generation + 1;
        shape->names_version = stacks->names_version;
        if (!start(shape, query, error)) {
            free(key);
            return false;
        }
    }
    free(shape->key);
    shape->key = key;
    vector_extend(&shape->frames, stacks->frames.count);
    vector_reserve(&shape->placements, stacks->callsites.count);
    for (size_t id = shape->placements.count; id < stacks->callsites.count; id++) {
        if (id % CALLSITES_BETWEEN_CHECKS == 0 && cancel && *cancel)
            return error_set(error, "cancelled");
        add_placement(shape, place(shape, naming, stacks->callsites.items[id]));
    }
    for (size_t i = 0; i < query->filters.count; i++)
        if (!pattern_check(shape->patterns[i], error))
            return false;
    return true;
}

prefix_id shape_place(struct shape *shape, struct naming *naming, callsite_id callsite) {
    if (!shape_keeps(shape, callsite))
        return 0;
    struct placement placement = shape->placements.items[callsite];
    if (placement.prefix)
        return placement.charged ? placement.charged : placement.prefix;
    /* The weight still counts, so it needs a row. */
    shape->can_merge = true;
    const char *name = callsite ? "[hidden]" : "[no stack]";
    return prefixes_intern(&shape->prefixes, 0,
                           functions_invent(naming->functions, FUNCTION_UNNAMED, "%s", name));
}
