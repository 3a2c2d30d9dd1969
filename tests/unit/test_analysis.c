/* Queries on random profiles, against answers that are counted stack by stack. */
#include <string.h>

#include "analysis/flat.h"
#include "analysis/graph.h"
#include "analysis/summary.h"
#include "analysis/timeline/track_index.h"
#include "unit.h"

enum {
    FUNCTIONS = 6,
    DEEPEST = 7,
    ROWS = 300,
    THREADS = 3,
    LAST_NS = 1000
};

/* A stack is a word, with a letter for each function. */
struct stack {
    char letters[DEEPEST + 1];
    int64_t time_ns, tid, weight;
};

struct world {
    struct profile *profile;
    struct samples *samples;
    struct analysis *analysis;
    VECTOR(struct stack) stacks;
};

static struct world world_create(void) {
    struct world world = {profile_create()};
    world.samples = profile_add_samples(world.profile, SAMPLES_CPU, 1);
    profile_add_metric(world.profile,
                       (struct metric){"weight", "count", METRIC_FLOW, world.samples, 0});
    profile_note_time(world.profile, 0);
    for (int tid = 1; tid <= THREADS; tid++)
        tasks_thread_in(&world.profile->tasks, 1, tid);
    world.analysis = analysis_create(world.profile, NULL);
    return world;
}

static void world_grow(struct world *world, uint64_t *seed) {
    struct profile *profile = world->profile;
    for (int row = 0; row < ROWS; row++) {
        struct stack stack = {"", (int64_t)unit_random(seed, LAST_NS),
                              1 + (int64_t)unit_random(seed, THREADS),
                              1 + (int64_t)unit_random(seed, 9)};
        callsite_id callsite = 0;
        for (size_t depth = 0, end = 1 + unit_random(seed, DEEPEST); depth < end; depth++) {
            stack.letters[depth] = (char)('a' + unit_random(seed, FUNCTIONS));
            struct frame frame = {unit_random(seed, 2),
                                  .given.name =
                                      pool_intern(&profile->strings, &stack.letters[depth], 1)};
            callsite =
                stacks_callsite(&profile->stacks, callsite, stacks_frame(&profile->stacks, &frame));
        }
        samples_add(
            world->samples,
            (struct sample){stack.time_ns, tasks_thread(&profile->tasks, stack.tid), callsite},
            &stack.weight);
        profile_note_time(profile, stack.time_ns);
        vector_push(&world->stacks, stack);
    }
}

static void world_free(struct world *world) {
    analysis_free(world->analysis);
    profile_free(world->profile);
    vector_free(&world->stacks);
}

static struct query random_query(uint64_t *seed) {
    struct query query = {.from_ns = (int64_t)unit_random(seed, 3) * 200,
                          .to_ns = 800,
                          .has_end = unit_random(seed, 2),
                          .fold_recursion = unit_random(seed, 2)};
    if (unit_random(seed, 2))
        vector_push(&query.threads, memory_format("%d", 1 + (int)unit_random(seed, THREADS)));
    for (uint64_t i = unit_random(seed, 3); i; i--)
        query_add_filter(&query, (enum filter_kind)unit_random(seed, FILTER_HIDE + 1),
                         (char[]){'^', (char)('a' + unit_random(seed, FUNCTIONS)), '$', 0}, NULL);
    return query;
}

/* The stack as the query shows it, with no weight when it is left out. */
static struct stack apply(struct stack stack, const struct query *query) {
    bool is_kept = (!query->from_ns || stack.time_ns > query->from_ns) &&
                   (!query->has_end || stack.time_ns <= query->to_ns) &&
                   (!query->threads.count || query->threads.items[0][0] - '0' == stack.tid);
    struct stack shown = {""};
    vector_each (filter, &query->filters)
        if (filter->kind != FILTER_HIDE)
            is_kept &= (strchr(stack.letters, filter->pattern[1]) != NULL) ==
                       (filter->kind == FILTER_FOCUS);
    size_t length = 0;
    for (const char *letter = stack.letters; *letter; letter++) {
        bool is_hidden = query->fold_recursion && length && shown.letters[length - 1] == *letter;
        vector_each (filter, &query->filters)
            is_hidden |= filter->kind == FILTER_HIDE && filter->pattern[1] == *letter;
        if (!is_hidden)
            shown.letters[length++] = *letter;
    }
    if (!length)
        shown.letters[0] = '['; /* of "[hidden]" */
    shown.weight = is_kept ? stack.weight : 0;
    return shown;
}

enum place {
    ANYWHERE,
    AT_ROOT,
    AT_LEAF
};

static int64_t weight_of(const struct world *world, const struct query *query, const char *word,
                         enum place place) {
    int64_t weight = 0;
    vector_each (stack, &world->stacks) {
        struct stack shown = apply(*stack, query);
        size_t length = strlen(shown.letters), wanted = strlen(word);
        const char *start =
            shown.letters + (place == AT_LEAF && length > wanted ? length - wanted : 0);
        if (place == ANYWHERE ? strstr(start, word) != NULL : strncmp(start, word, wanted) == 0)
            weight += shown.weight;
    }
    return weight;
}

static char letter_of(const struct tree *tree, function_id function) {
    return tree->functions.items[function].name[0];
}

static void check_tables(const struct world *world, const struct query *query,
                         const struct tree *tree) {
    flat_rows rows = flat_functions(tree);
    vector_each (row, &rows) {
        char letter = letter_of(tree, row->function);
        assert_int_equal(row->self, weight_of(world, query, (char[]){letter, 0}, AT_LEAF));
        assert_int_equal(row->total, weight_of(world, query, (char[]){letter, 0}, ANYWHERE));
        struct neighbours neighbours = flat_neighbours(tree, row->function);
        assert_int_equal(neighbours.function.total, row->total);
        vector_each (caller, &neighbours.callers)
            assert_int_equal(caller->total,
                             weight_of(world, query,
                                       (char[]){letter_of(tree, caller->function), letter, 0},
                                       ANYWHERE));
        vector_each (callee, &neighbours.callees)
            assert_int_equal(callee->total,
                             weight_of(world, query,
                                       (char[]){letter, letter_of(tree, callee->function), 0},
                                       ANYWHERE));
        flat_free_neighbours(&neighbours);
    }
    vector_free(&rows);
}

static void check_nodes(const struct world *world, const struct query *query, struct tree *tree) {
    char path[DEEPEST + 1], word[DEEPEST + 1];
    int64_t selves = 0;
    for (struct tree_walk walk = {tree, ORDER_SIZE}; tree_walk_next(&walk);) {
        const struct node *node = &tree->nodes.items[walk.node];
        path[walk.depth] = letter_of(tree, node->function);
        for (size_t i = 0; i <= walk.depth; i++)
            word[i] = path[tree->inversion ? walk.depth - i : i];
        word[walk.depth + 1] = '\0';
        if (walk.depth < 3)
            assert_int_equal(node->total,
                             weight_of(world, query, word, tree->inversion ? AT_LEAF : AT_ROOT));
        selves += node->self;
    }
    assert_int_equal(selves, weight_of(world, query, "", ANYWHERE));
    assert_int_equal(selves, tree->nodes.items[0].total);
}

UNIT_TEST(queries_agree_with_counting_while_the_profile_grows) {
    for (uint64_t round = 0; round < 25; round++) {
        uint64_t seed = round;
        struct world world = world_create();
        struct query query = random_query(&seed);
        for (int step = 0; step < 4; step++) {
            world_grow(&world, &seed);
            if (step == 2) {
                query_free(&query);
                query = random_query(&seed);
            }
            struct tree *tree = analysis_tree(world.analysis, &query, NULL),
                        *inverted = tree_invert(tree);
            check_tables(&world, &query, tree);
            check_nodes(&world, &query, tree);
            check_nodes(&world, &query, inverted);
            tree_free(inverted);
            tree_free(tree);
        }
        query_free(&query);
        world_free(&world);
    }
}

UNIT_TEST(a_difference_keeps_both_sides_and_normalises_to_equal_totals) {
    uint64_t seed = 7;
    struct world before = world_create(), after = world_create();
    world_grow(&before, &seed);
    world_grow(&after, &seed);
    world_grow(&after, &seed);
    struct analysis *analysis = analysis_create(after.profile, before.profile);
    struct query query = {0};
    struct tree *tree = analysis_tree(analysis, &query, NULL);
    flat_rows rows = flat_functions(tree);
    assert_int_equal(rows.count, FUNCTIONS);
    vector_each (row, &rows) {
        const char *name = tree->functions.items[row->function].name;
        assert_int_equal(row->before.total, weight_of(&before, &query, name, ANYWHERE));
        assert_int_equal(row->self, weight_of(&after, &query, name, AT_LEAF));
    }
    vector_free(&rows);
    tree_free(tree);
    tree = analysis_tree(analysis, &(struct query){.normalising = NORMALISE_TOTAL}, NULL);
    assert_int_equal(tree_before(tree, 0).total, tree->nodes.items[0].total);
    tree_free(tree);
    analysis_free(analysis);
    world_free(&before);
    world_free(&after);
}

UNIT_TEST(the_summary_and_the_graph_follow_the_query_while_rows_arrive) {
    uint64_t seed = 5;
    struct world world = world_create();
    for (int round = 0; round < 30; round++) {
        struct query query = random_query(&seed);
        for (int step = 0; step < 2; step++) {
            world_grow(&world, &seed);
            struct summary *summary = summary_run(world.analysis, &query);
            assert_int_equal(summary->metrics.items[0].total,
                             weight_of(&world, &query, "", ANYWHERE));
            summary_free(summary);
            struct query whole = query;
            whole.from_ns = whole.has_end = 0;
            int64_t sum = 0;
            struct graph *graph = graph_run(world.analysis, &query, 37);
            vector_each (value, &graph->values)
                sum += *value;
            assert_int_equal(sum, weight_of(&world, &whole, "", ANYWHERE));
            graph_free(graph);
        }
        query_free(&query);
    }
    world_free(&world);
}

UNIT_TEST(the_groups_keep_the_total) {
    uint64_t seed = 3;
    struct world world = world_create();
    world_grow(&world, &seed);
    int64_t total = weight_of(&world, &(struct query){0}, "", ANYWHERE);
    for (enum grouping grouping = 0; grouping < GROUP_COUNT; grouping++) {
        struct tree *tree =
            analysis_tree(world.analysis, &(struct query){.grouping = grouping}, NULL);
        flat_rows rows = flat_functions(tree);
        int64_t sum = 0;
        vector_each (row, &rows)
            sum += row->self;
        assert_int_equal(sum, total);
        if (grouping == GROUP_THREAD)
            assert_int_equal(rows.count, THREADS);
        vector_free(&rows);
        tree_free(tree);
    }
    world_free(&world);
}

UNIT_TEST(track_summaries_agree_with_the_events_while_they_arrive) {
    uint64_t seed = 11;
    struct track track = {TRACK_THREAD_STATE};
    struct track_index index = {0};
    vector_extend(&track.values, 1);
    vector_extend(&track.states, 1);
    for (int step = 0; step < 200; step++) {
        for (uint64_t i = 1 + unit_random(&seed, 400); i; i--) {
            int64_t time_ns = (int64_t)track.values.count * 10;
            vector_push(&track.values,
                        (struct counter_value){time_ns, (double)unit_random(&seed, 1000000)});
            vector_push(&track.states, (struct state_change){time_ns, .state = (uint8_t)unit_random(
                                                                          &seed, STATE_COUNT)});
        }
        size_t first = unit_random(&seed, track.values.count),
               end = first + 1 + unit_random(&seed, track.values.count - first);
        double highest = 0;
        int64_t running_ns = 0;
        for (size_t i = 0; i < end; i++) {
            highest = i >= first ? MAX(highest, track.values.items[i].value) : 0;
            running_ns += track.states.items[i].state != STATE_RUNNING ? 0 : i + 1 < end ? 10 : 3;
        }
        assert_true(track_index_highest(&index, &track, first, end) == highest);
        assert_int_equal(
            track_index_states(&index, &track, (int64_t)end * 10 - 7).ns[STATE_RUNNING],
            running_ns);
    }
    track_index_free(&index);
    vector_free(&track.values);
    vector_free(&track.states);
}
