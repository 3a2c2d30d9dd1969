#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "readers/format.h"
#include "readers/perf/address_space.h"
#include "readers/perf/record.h"
#include "unit.h"

static const struct perf_event_attr clock_event = {
    .type = PERF_TYPE_SOFTWARE,
    .size = sizeof clock_event,
    .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
};

static void append_header(struct buffer *out, uint32_t type, size_t body_size) {
    struct perf_event_header header = {type, 0, (uint16_t)(sizeof header + body_size)};
    buffer_append(out, &header, sizeof header);
}

/* Its period is its time, and its size is random and unaligned. */
static void append_sample(struct buffer *out, uint64_t time_ns, uint64_t *seed) {
    const uint64_t fields[] = {time_ns, time_ns};
    uint32_t padding = (uint32_t)unit_random(seed, unit_random(seed, 20) ? 100 : 60000);
    append_header(out, PERF_RECORD_SAMPLE, sizeof fields + sizeof padding + padding);
    buffer_append(out, fields, sizeof fields);
    buffer_append(out, &padding, sizeof padding);
    memset(buffer_reserve(out, padding + 1), 0xff, padding);
    out->size += padding;
}

/* Rings are emptied in turn, so each holds times from two rounds. Returns how many samples. */
static size_t append_rounds(struct buffer *out, uint64_t *seed) {
    enum {
        RINGS = 5,
        ROUNDS = 12
    };
    struct buffer rings[RINGS] = {0};
    uint64_t now = 0;
    for (int turn = 0; turn < RINGS * (ROUNDS + 1); turn++) {
        for (uint64_t left = turn < RINGS * ROUNDS ? unit_random(seed, 40) : 0; left; left--)
            append_sample(&rings[unit_random(seed, RINGS)], ++now, seed);
        struct buffer *ring = &rings[turn % RINGS];
        buffer_append(out, ring->bytes, ring->size);
        buffer_free(ring);
        if (turn % RINGS == RINGS - 1)
            append_header(out, RECORD_FINISHED_ROUND, 0);
    }
    return now;
}

UNIT_TEST(perf_pipe_cut_anywhere_gives_every_sample_in_order) {
    for (uint64_t first_seed = 1; first_seed <= 10; first_seed++) {
        uint64_t seed = first_seed;
        struct buffer pipe = {0};
        buffer_append(&pipe, "PERFILE2\x10\0\0\0\0\0\0", 16);
        append_header(&pipe, RECORD_ATTR, sizeof clock_event);
        buffer_append(&pipe, &clock_event, sizeof clock_event);
        size_t count = append_rounds(&pipe, &seed);

        struct read_context context = {.profile = profile_create()};
        void *reader = perf_pipe_format.open(&context);
        for (size_t done = 0, size; done < pipe.size; done += size) {
            size = 1 + unit_random(&seed, unit_random(&seed, 50) ? 20 : 300000);
            size = MIN(size, pipe.size - done);
            assert_true(perf_pipe_format.feed(reader, pipe.bytes + done, size, NULL));
        }
        assert_true(perf_pipe_format.finish(reader, NULL));
        perf_pipe_format.close(reader);

        const struct metric *metric = profile_find_metric(context.profile, "cpu-clock");
        assert_int_equal(metric->samples->rows.count, count);
        for (size_t row = 0; row < count; row++)
            assert_int_equal(metric_value(metric, row), row + 1);
        assert_int_equal(context.profile->health.count, 0);
        profile_free(context.profile);
        buffer_free(&pipe);
    }
}

enum {
    SPACE_BYTES = 600
};

/* An address space, and what each of its bytes should be. */
struct checked_space {
    struct address_space *space;
    struct {
        uint64_t file, offset;
    } bytes[SPACE_BYTES];
};

static void map_at_random(struct checked_space *checked, uint64_t *seed) {
    uint64_t file = 1 + unit_random(seed, 5), start = unit_random(seed, SPACE_BYTES);
    char path[32];
    snprintf(path, sizeof path, "%d", (int)file);
    uint64_t size = unit_random(seed, unit_random(seed, 50) ? 6 : SPACE_BYTES / 2);
    struct region region = {start, size, unit_random(seed, 3), path};
    address_space_add(checked->space, &region);
    for (uint64_t i = 0; i < region.size && start + i < SPACE_BYTES; i++) {
        checked->bytes[start + i].file = file;
        checked->bytes[start + i].offset = region.file_offset + i;
    }
}

static void check_random_stack(struct checked_space *checked, const struct profile *profile,
                               uint64_t *seed) {
    const uint64_t addresses[] = {unit_random(seed, SPACE_BYTES), unit_random(seed, 2) * 50, 100};
    const struct stacks *stacks = &profile->stacks;
    callsite_id at = address_space_extend(checked->space, 0, addresses, COUNT_OF(addresses));
    for (size_t i = 0; i < COUNT_OF(addresses); i++, at = stacks->callsites.items[at].parent) {
        const struct frame *frame = &stacks->frames.items[stacks->callsites.items[at].frame];
        const char *path = profile_text(profile, stacks->modules.items[frame->module].path);
        assert_int_equal(strtol(path, NULL, 10), checked->bytes[addresses[i]].file);
        assert_int_equal(frame->address, checked->bytes[addresses[i]].offset);
    }
    assert_int_equal(at, 0);
}

UNIT_TEST(perf_address_spaces_follow_mappings_and_forks) {
    uint64_t seed = 1;
    struct profile *profile = profile_create();
    struct images *images = images_create(profile, NULL, IMAGES_RECORDED);
    struct checked_space spaces[3] = {0};
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        spaces[i].space = address_space_create(images, 1);
    for (int step = 0; step < 20000; step++) {
        struct checked_space *checked = &spaces[unit_random(&seed, COUNT_OF(spaces))];
        uint64_t choice = unit_random(&seed, 100);
        if (choice == 0) {
            struct checked_space child = spaces[unit_random(&seed, COUNT_OF(spaces))];
            child.space = address_space_fork(child.space, 1);
            address_space_free(checked->space);
            *checked = child;
        } else if (choice == 1) {
            images_forget_callsites(images);
        } else if (choice < 30) {
            map_at_random(checked, &seed);
        } else {
            check_random_stack(checked, profile, &seed);
        }
    }
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        address_space_free(spaces[i].space);
    images_free(images);
    profile_free(profile);
}
