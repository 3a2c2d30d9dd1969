/* A profile that is written a little at a time reads back with the same weights. */

#include "export/perfetto_writer.h"
#include "readers/format.h"
#include "unit.h"

enum {
    LEAF_COUNT = 12,
    ROUND_COUNT = 200,
    PERIOD_NS = 1000,
};

static const char *const metrics[] = {"cpu-clock", "allocated-bytes", "unreleased-bytes"};

struct source {
    struct profile *profile;
    struct samples *cpu;
    uint64_t seed;
    int64_t totals[COUNT_OF(metrics)][LEAF_COUNT];
};

/* A leaf's number is its address. */
static callsite_id add_stack(struct profile *profile, uint64_t leaf) {
    struct stacks *stacks = &profile->stacks;
    module_id module = stacks_module(stacks, &profile->strings, profile_intern(profile, "/x"), 0);
    callsite_id root =
        stacks_callsite(stacks, 0, stacks_frame(stacks, &(struct frame){LEAF_COUNT, module}));
    return stacks_callsite(stacks, root, stacks_frame(stacks, &(struct frame){leaf, module}));
}

/* Weights stop being one period half way through. */
static void add_cpu_sample(struct source *source, int64_t round) {
    uint64_t leaf = unit_random(&source->seed, LEAF_COUNT);
    int64_t weight = round < ROUND_COUNT / 2 ? PERIOD_NS : 1 + unit_random(&source->seed, 5000);
    struct sample row = {round, tasks_thread_in(&source->profile->tasks, 7, 8),
                         add_stack(source->profile, leaf)};
    samples_add(source->cpu, row, &weight);
    samples_set_cpu(source->cpu, (uint32_t)unit_random(&source->seed, 3));
    source->totals[0][leaf] += weight;
}

/* Stacks free all that they hold, stay idle for long, and come back. */
static void add_heap_dump(struct source *source, int64_t round) {
    struct profile *profile = source->profile;
    uint64_t leaf = unit_random(&source->seed, LEAF_COUNT);
    int64_t held = source->totals[2][leaf];
    int64_t allocated = held ? 0 : 1 + (int64_t)unit_random(&source->seed, 5000);
    int64_t change[HEAP_COLUMN_COUNT] = {allocated, allocated - held, !held, held ? -1 : 1};
    thread_id thread = tasks_thread_in(&profile->tasks, 7, 7);
    samples_add(heap_changes(profile), (struct sample){round, thread, add_stack(profile, leaf)},
                change);
    vector_push(&profile->heap_dumps,
                (struct heap_dump){round, profile->tasks.threads.items[thread].process});
    source->totals[1][leaf] += allocated;
    source->totals[2][leaf] += allocated - held;
}

static bool go_on(void *owner, uint64_t done_bytes, uint64_t total_bytes) {
    return true;
}

static void assert_reads_back(const struct buffer *trace, const struct source *source) {
    struct profile *profile = profile_create();
    struct read_context context = {.profile = profile, .path = "-", .pause = go_on};
    void *reader = perfetto_format.open(&context);
    assert_true(perfetto_format.feed(reader, trace->bytes, trace->size, NULL));
    assert_true(perfetto_format.finish(reader, NULL));
    perfetto_format.close(reader);
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        const struct metric *metric = profile_find_metric(profile, metrics[i]);
        int64_t totals[LEAF_COUNT] = {0};
        for (size_t row = 0; metric && row < metric->samples->rows.count; row++) {
            callsite_id callsite = metric->samples->rows.items[row].callsite;
            frame_id leaf = profile->stacks.callsites.items[callsite].frame;
            totals[profile->stacks.frames.items[leaf].address] += metric_value(metric, row);
        }
        assert_memory_equal(totals, source->totals[i], sizeof totals);
    }
    assert_int_equal(health_count(&profile->health, "made-up"), ROUND_COUNT);
    assert_int_equal(profile->health.count, 1);
    profile_free(profile);
}

UNIT_TEST(perfetto_writer_keeps_weights_however_it_is_drained) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct source source = {profile_create(), .seed = seed};
        struct profile *profile = source.profile;
        source.cpu = profile_add_samples(profile, SAMPLES_CPU, 1);
        source.cpu->period_ns = PERIOD_NS;
        profile_add_metric(profile, (struct metric){"cpu-clock", "ns", METRIC_FLOW, source.cpu});
        struct perfetto_writer *writer = perfetto_writer_create(
            profile, (struct perfetto_writer_setup){2, 1000, .compresses = seed % 2});
        struct buffer trace = {0};
        for (int64_t round = 0; round < ROUND_COUNT; round++) {
            add_cpu_sample(&source, round);
            add_heap_dump(&source, round);
            health_add(&profile->health, "made-up", SEVERITY_NOTE, 1, "Once a round.");
            uint64_t choice = unit_random(&source.seed, 2 * seed);
            if (choice == 0)
                perfetto_writer_drain(writer, &trace);
            else if (choice == 1)
                perfetto_writer_write(writer, &trace);
        }
        perfetto_writer_write(writer, &trace);
        assert_reads_back(&trace, &source);
        buffer_free(&trace);
        perfetto_writer_free(writer);
        profile_free(profile);
    }
}
