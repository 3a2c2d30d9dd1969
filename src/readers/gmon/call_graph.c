#include "readers/gmon/call_graph.h"

#include "base/numbers.h"

/* A graph can have exponentially many paths. A weight below 1/FINEST_SHARES of its column's total
 * is no longer divided among callers, but follows the commonest one. */
enum {
    FINEST_SHARES = 50000,
    DEEPEST_STACK = 1000
};

/* The functions, and then one node for each cycle. A cycle's node is its members' only caller, and
 * takes their calls from outside, which leaves a graph with no cycles. */
struct node {
    frame_id frame;
    uint32_t cycle;                /* its node, or 0 */
    uint32_t first_arc, arc_count; /* that lead to it, the commonest first */
    int64_t calls;
};

struct builder {
    struct call_graph *graph;
    struct profile *profile;
    struct samples *samples;
    VECTOR(struct node) nodes;
    VECTOR(struct share) shares;
    vector_u32 path; /* from the leaf up */
};

struct share {
    uint32_t node, depth;
    int64_t weight;
};

static int compare_pairs(const void *first, const void *second) {
    const struct graph_arc *a = first, *b = second;
    return COMPARE(map_pair(a->callee, a->caller), map_pair(b->callee, b->caller));
}

static int compare_counts(const void *first, const void *second) {
    const struct graph_arc *a = first, *b = second;
    return a->callee != b->callee ? COMPARE(a->callee, b->callee)
           : a->count != b->count ? COMPARE(b->count, a->count)
                                  : COMPARE(a->caller, b->caller);
}

/* Merges the arcs of each pair, drops loops, and points each node at its callers. */
static void index_arcs(struct builder *builder) {
    struct call_graph *graph = builder->graph;
    vector_sort(&graph->arcs, compare_pairs);
    size_t kept = 0;
    vector_each (arc, &graph->arcs) {
        if (kept && compare_pairs(arc, &graph->arcs.items[kept - 1]) == 0)
            graph->arcs.items[kept - 1].count += arc->count;
        else if (arc->caller != arc->callee && arc->count)
            graph->arcs.items[kept++] = *arc;
    }
    graph->arcs.count = kept;
    vector_sort(&graph->arcs, compare_counts);
    vector_each (node, &builder->nodes)
        *node = (struct node){node->frame, node->cycle};
    for (uint32_t i = 0; i < kept; i++) {
        struct node *callee = &builder->nodes.items[graph->arcs.items[i].callee];
        callee->first_arc = callee->arc_count++ ? callee->first_arc : i;
        callee->calls += graph->arcs.items[i].count;
    }
}

/* Tarjan's algorithm, with its own stack. */
struct search {
    uint32_t *order, *lowest, *next_arc; /* by function; the order is 0 before a visit */
    uint32_t visited;
    vector_u32 path, open;
};

static void visit(struct search *search, uint32_t function) {
    search->order[function] = search->lowest[function] = ++search->visited;
    vector_push(&search->path, function);
    vector_push(&search->open, function);
}

static void close_component(struct builder *builder, struct search *search, uint32_t root) {
    uint32_t cycle = vector_last(&search->open) == root ? 0 : (uint32_t)builder->nodes.count;
    if (cycle) {
        char *name = memory_format("<cycle %zu>", cycle + 1 - builder->graph->functions.count);
        struct frame frame = {.given.name = profile_intern(builder->profile, name)};
        vector_push(&builder->nodes,
                    (struct node){stacks_frame(&builder->profile->stacks, &frame)});
        free(name);
    }
    uint32_t member;
    do {
        member = search->open.items[--search->open.count];
        builder->nodes.items[member].cycle = cycle;
        search->lowest[member] = UINT32_MAX;
    } while (member != root);
}

static void search_from(struct builder *builder, struct search *search, uint32_t start) {
    for (visit(search, start); search->path.count;) {
        uint32_t function = vector_last(&search->path);
        const struct node *node = &builder->nodes.items[function];
        if (search->next_arc[function] == node->arc_count) {
            search->path.count--;
            if (search->lowest[function] == search->order[function])
                close_component(builder, search, function);
            continue;
        }
        uint32_t caller =
            builder->graph->arcs.items[node->first_arc + search->next_arc[function]].caller;
        if (!search->order[caller]) {
            visit(search, caller);
        } else {
            search->lowest[function] = MIN(search->lowest[function], search->lowest[caller]);
            search->next_arc[function]++;
        }
    }
}

static void find_cycles(struct builder *builder) {
    size_t count = builder->graph->functions.count;
    uint32_t *numbers = memory_zeroed(count * 3, sizeof *numbers);
    struct search search = {numbers, numbers + count, numbers + 2 * count};
    for (uint32_t function = 0; function < count; function++)
        if (!search.order[function])
            search_from(builder, &search, function);
    vector_free(&search.path);
    vector_free(&search.open);
    free(numbers);
}

static void collapse_cycles(struct builder *builder) {
    struct call_graph *graph = builder->graph;
    vector_each (arc, &graph->arcs) {
        uint32_t cycle = builder->nodes.items[arc->callee].cycle;
        if (cycle && builder->nodes.items[arc->caller].cycle == cycle)
            arc->count = 0;
        arc->callee = cycle ? cycle : arc->callee;
    }
    for (uint32_t function = 0; function < graph->functions.count; function++)
        if (builder->nodes.items[function].cycle)
            vector_push(&graph->arcs,
                        (struct graph_arc){builder->nodes.items[function].cycle, function, 1});
    index_arcs(builder);
}

static void add_stack(struct builder *builder, int column, int64_t weight) {
    callsite_id callsite = 0;
    for (size_t i = builder->path.count; i--;)
        callsite = stacks_callsite(&builder->profile->stacks, callsite,
                                   builder->nodes.items[builder->path.items[i]].frame);
    int64_t values[CALL_GRAPH_COLUMNS] = {0};
    values[column] = weight;
    samples_add(builder->samples, (struct sample){.callsite = callsite}, values);
}

/* Dividing the running sum of the counts keeps the weight whole. */
static void divide(struct builder *builder, struct share share, bool is_fine) {
    const struct node *node = &builder->nodes.items[share.node];
    int64_t counted = 0, given = 0;
    for (uint32_t i = 0; given < share.weight; i++) {
        const struct graph_arc *arc = &builder->graph->arcs.items[node->first_arc + i];
        counted += arc->count;
        int64_t reached = is_fine || counted == node->calls
                              ? share.weight
                              : (int64_t)((long double)share.weight * counted / node->calls + 0.5L);
        if (reached > given)
            vector_push(&builder->shares,
                        (struct share){arc->caller, share.depth + 1, reached - given});
        given = reached;
    }
}

static void spread(struct builder *builder, uint32_t function, int column, int64_t weight,
                   int64_t total) {
    if (weight > 0)
        vector_push(&builder->shares, (struct share){function, 0, weight});
    while (builder->shares.count) {
        struct share share = builder->shares.items[--builder->shares.count];
        builder->path.count = share.depth;
        vector_push(&builder->path, share.node);
        if (builder->nodes.items[share.node].arc_count && share.depth < DEEPEST_STACK)
            divide(builder, share, share.depth && share.weight < total / FINEST_SHARES);
        else
            add_stack(builder, column, share.weight);
    }
}

void call_graph_add_stacks(struct call_graph *graph, struct profile *profile,
                           struct samples *samples) {
    struct builder builder = {graph, profile, samples};
    vector_extend(&builder.nodes, graph->functions.count);
    for (size_t i = 0; i < graph->functions.count; i++)
        builder.nodes.items[i].frame = graph->functions.items[i].frame;
    index_arcs(&builder);
    int64_t *calls = memory_zeroed(graph->functions.count, sizeof *calls), total_calls = 0,
            total_ns = 0;
    for (size_t i = 0; i < graph->functions.count; i++) {
        calls[i] = builder.nodes.items[i].calls;
        total_calls += calls[i];
        total_ns = saturating_add(total_ns, graph->functions.items[i].self_ns);
    }
    find_cycles(&builder);
    collapse_cycles(&builder);
    for (uint32_t i = 0; i < graph->functions.count; i++) {
        spread(&builder, i, CALL_GRAPH_TIME, graph->functions.items[i].self_ns, total_ns);
        spread(&builder, i, CALL_GRAPH_CALLS, calls[i], total_calls);
    }
    free(calls);
    vector_free(&builder.nodes);
    vector_free(&builder.shares);
    vector_free(&builder.path);
}
