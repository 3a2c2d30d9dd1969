#include "analysis/flat.h"

#include <string.h>

#include "base/numbers.h"

/* One row for each function, and how often each is on the stack that is being visited. */
struct tally {
    struct flat_row *rows;
    uint32_t *on_stack;
    bool *is_used;
};

static struct tally tally_create(const struct tree *tree) {
    size_t count = tree->functions.count;
    return (struct tally){memory_zeroed(count, sizeof(struct flat_row)),
                          memory_zeroed(count, sizeof(uint32_t)),
                          memory_zeroed(count, sizeof(bool))};
}

static void add_self(struct flat_row *row, int64_t weight, int64_t before) {
    row->self = wrapping_add(row->self, weight);
    row->before.self = wrapping_add(row->before.self, before);
}

static void add_total(struct flat_row *row, const struct tree *tree, node_id node) {
    row->total = wrapping_add(row->total, tree->nodes.items[node].total);
    row->before.total = wrapping_add(row->before.total, tree_before(tree, node).total);
}

/* Only the outermost of a function's nodes on a stack adds to its total. */
static void tally_enter(struct tally *tally, function_id function, const struct tree *tree,
                        node_id node) {
    tally->is_used[function] = true;
    if (!tally->on_stack[function]++)
        add_total(&tally->rows[function], tree, node);
}

static int compare_totals(const void *first, const void *second, void *context) {
    const struct flat_row *a = first, *b = second;
    const struct function *functions = ((const struct tree *)context)->functions.items;
    int order = COMPARE(magnitude(wrapping_subtract(b->total, b->before.total)),
                        magnitude(wrapping_subtract(a->total, a->before.total)));
    order = order ? order : COMPARE(b->total, a->total);
    order = order ? order : strcmp(functions[a->function].name, functions[b->function].name);
    return order ? order : strcmp(functions[a->function].module, functions[b->function].module);
}

static int compare_selves(const void *first, const void *second, void *tree) {
    const struct flat_row *a = first, *b = second;
    int order = 0;
    if (tree_is_difference(tree))
        order = COMPARE(magnitude(wrapping_subtract(b->self, b->before.self)),
                        magnitude(wrapping_subtract(a->self, a->before.self)));
    order = order ? order : COMPARE(b->self, a->self);
    return order ? order : compare_totals(first, second, tree);
}

static flat_rows tally_finish(struct tally *tally, const struct tree *tree,
                              int (*compare)(const void *, const void *, void *)) {
    flat_rows rows = {0};
    for (function_id function = 1; function < tree->functions.count; function++) {
        tally->rows[function].function = function;
        if (tally->is_used[function])
            vector_push(&rows, tally->rows[function]);
    }
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare, (void *)tree);
    free(tally->rows);
    free(tally->on_stack);
    free(tally->is_used);
    return rows;
}

/* A depth-first tour that needs no stack, because siblings are neighbours. It stops at each node
 * below the root twice: on the way in, and on the way out. */
struct tour {
    node_id node;
    bool is_leaving;
};

static inline bool tour_next(const struct tree *tree, struct tour *tour) {
    const struct node *node = &tree->nodes.items[tour->node];
    const struct node *parent = &tree->nodes.items[node->parent];
    if (!tour->is_leaving)
        *tour =
            node->child_count ? (struct tour){node->first_child} : (struct tour){tour->node, true};
    else if (tour->node + 1 < parent->first_child + parent->child_count)
        *tour = (struct tour){tour->node + 1};
    else
        tour->node = node->parent;
    return tour->node != 0;
}

flat_rows flat_functions(const struct tree *tree) {
    struct tally tally = tally_create(tree);
    for (struct tour tour = {0}; tour_next(tree, &tour);) {
        const struct node *node = &tree->nodes.items[tour.node];
        if (tour.is_leaving) {
            tally.on_stack[node->function]--;
            continue;
        }
        tally_enter(&tally, node->function, tree, tour.node);
        struct weights before = tree_before(tree, tour.node);
        if (!node->parent && tree_function(tree, tour.node)->flags & FUNCTION_TASK) {
            add_self(&tally.rows[node->function], node->total, before.total);
            tally.on_stack[node->function]--;
            tour.is_leaving = true;
        } else {
            add_self(&tally.rows[node->function], node->self, before.self);
        }
    }
    return tally_finish(&tally, tree, compare_selves);
}

void flat_sort_by_total(flat_rows *rows, const struct tree *tree) {
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_totals, (void *)tree);
}

static int compare_calls(const void *first, const void *second, void *tree) {
    const struct flat_row *a = first, *b = second;
    int order = COMPARE(b->self, a->self);
    order = order ? order : COMPARE(b->calls, a->calls);
    return order ? order : compare_totals(first, second, tree);
}

void flat_add_calls(flat_rows *rows, const struct tree *calls) {
    int64_t *counts = memory_zeroed(calls->functions.count, sizeof *counts);
    vector_each (node, &calls->nodes)
        counts[node->function] = wrapping_add(counts[node->function], node->self);
    vector_each (row, rows) {
        row->calls = counts[row->function];
        counts[row->function] = 0;
    }
    for (function_id function = 1; function < calls->functions.count; function++)
        if (counts[function])
            vector_push(rows, (struct flat_row){.function = function, .calls = counts[function]});
    free(counts);
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_calls, (void *)calls);
}

/* For each node, the list of the distinct neighbours on its stack, so that one which recurs counts
 * once. A list shares its tail with the parent's, and is short. This allows one pass in the order
 * of memory, which is several times as quick as a tour. */
struct neighbour_link {
    function_id function;
    uint32_t next; /* link 0 ends every list */
};

struct neighbour_tally {
    struct tally tally;
    uint32_t *lists; /* by node */
    VECTOR(struct neighbour_link) links;
};

static struct neighbour_tally neighbour_tally_create(const struct tree *tree) {
    struct neighbour_tally side = {tally_create(tree),
                                   memory_zeroed(tree->nodes.count, sizeof(uint32_t))};
    vector_push(&side.links, (struct neighbour_link){0});
    return side;
}

static void add_neighbour(struct neighbour_tally *side, function_id neighbour,
                          const struct tree *tree, node_id node) {
    side->tally.is_used[neighbour] = true;
    add_self(&side->tally.rows[neighbour], tree->nodes.items[node].self,
             tree_before(tree, node).self);
    for (uint32_t at = side->lists[node]; at; at = side->links.items[at].next)
        if (side->links.items[at].function == neighbour)
            return;
    add_total(&side->tally.rows[neighbour], tree, node);
    vector_push(&side->links, (struct neighbour_link){neighbour, side->lists[node]});
    side->lists[node] = (uint32_t)side->links.count - 1;
}

static flat_rows neighbour_tally_finish(struct neighbour_tally *side, const struct tree *tree) {
    free(side->lists);
    vector_free(&side->links);
    return tally_finish(&side->tally, tree, compare_totals);
}

struct neighbours flat_neighbours(const struct tree *tree, function_id function) {
    struct neighbour_tally callers = neighbour_tally_create(tree),
                           callees = neighbour_tally_create(tree);
    struct neighbours result = {0};
    for (node_id id = 1; id < tree->nodes.count; id++) {
        const struct node *node = &tree->nodes.items[id];
        function_id caller = tree->nodes.items[node->parent].function;
        callers.lists[id] = callers.lists[node->parent];
        callees.lists[id] = callees.lists[node->parent];
        if (node->function == function) {
            if (!callers.lists[id])
                add_total(&result.function, tree, id);
            add_self(&result.function, node->self, tree_before(tree, id).self);
            add_neighbour(&callers, caller, tree, id);
            result.has_function = true;
        }
        if (caller == function)
            add_neighbour(&callees, node->function, tree, id);
    }
    result.function.function = function;
    if (!function) {
        result.function.total = tree->nodes.items[0].total;
        result.function.before = tree_before(tree, 0);
    }
    result.callers = neighbour_tally_finish(&callers, tree);
    result.callees = neighbour_tally_finish(&callees, tree);
    return result;
}

void flat_free_neighbours(struct neighbours *neighbours) {
    vector_free(&neighbours->callers);
    vector_free(&neighbours->callees);
}

struct matches flat_search(const struct tree *tree, struct pattern *pattern) {
    struct matches matches = {0};
    vector_extend(&matches.functions, tree->functions.count);
    bool *is_tested = memory_zeroed(tree->functions.count, sizeof(bool));
    bool *is_covered = memory_zeroed(tree->nodes.count, sizeof(bool));
    for (node_id id = 1; id < tree->nodes.count; id++) {
        const struct node *node = &tree->nodes.items[id];
        bool *is_match = &matches.functions.items[node->function];
        if (!is_tested[node->function]) {
            is_tested[node->function] = true;
            *is_match = pattern_matches(pattern, tree_function(tree, id)->name);
            matches.function_count += *is_match;
        }
        if (*is_match && !is_covered[node->parent])
            matches.size = saturating_add(matches.size, node->size);
        is_covered[id] = *is_match || is_covered[node->parent];
    }
    free(is_tested);
    free(is_covered);
    return matches;
}
