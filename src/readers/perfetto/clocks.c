#include "readers/perfetto/clocks.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/search.h"
#include "readers/perfetto/problems.h"

enum {
    FIRST_PRIVATE_CLOCK = 64,
    LAST_PRIVATE_CLOCK = 127,
    LONGEST_CHAIN = 8,
};

/* From `time_ns` on, adding the offset gives a time on the target, which is a step nearer to the
 * trace's clock. One offset would not do, because some clocks stop while a device is suspended. */
struct link {
    int64_t time_ns, offset_ns;
    uint64_t target;
};

struct clock {
    VECTOR(struct link) links; /* sorted by time */
    int64_t unit_ns, latest_ns;
    bool is_incremental, is_direct;
};

void clocks_init(struct clocks *clocks, struct profile *profile) {
    *clocks = (struct clocks){.profile = profile, .trace_clock = TRACE__CLOCK_ID__BOOTTIME};
}

void clocks_free(struct clocks *clocks) {
    vector_each (clock, &clocks->known)
        vector_free(&clock->links);
    vector_free(&clocks->known);
    map_free(&clocks->indexes);
}

static bool is_private(uint32_t clock_id) {
    return clock_id >= FIRST_PRIVATE_CLOCK && clock_id <= LAST_PRIVATE_CLOCK;
}

static uint64_t key_of(uint32_t sequence_id, uint32_t clock_id) {
    return map_pair(is_private(clock_id) ? sequence_id : 0, clock_id);
}

static struct clock *find(const struct clocks *clocks, uint64_t key) {
    uint32_t index = map_get(&clocks->indexes, key);
    return index ? &clocks->known.items[index - 1] : NULL;
}

static struct clock *find_or_add(struct clocks *clocks, uint64_t key) {
    uint32_t *index = map_insert(&clocks->indexes, key);
    if (!*index) {
        vector_push(&clocks->known, (struct clock){0});
        *index = (uint32_t)clocks->known.count;
    }
    return &clocks->known.items[*index - 1];
}

static int64_t unit_ns_of(const Trace__ClockSnapshot__Clock *reading) {
    return reading->unit_multiplier_ns ? (int64_t)reading->unit_multiplier_ns : 1;
}

static int64_t time_ns_of(const Trace__ClockSnapshot__Clock *reading) {
    return wrapping_multiply((int64_t)reading->timestamp, unit_ns_of(reading));
}

/* How good a target a clock makes for the others of its snapshot. */
static int nearness(const struct clocks *clocks, uint32_t sequence_id, uint32_t clock_id) {
    if (clock_id == clocks->trace_clock)
        return 4;
    const struct clock *clock = find(clocks, key_of(sequence_id, clock_id));
    if (clock && clock->is_direct)
        return clock_id > TRACE__CLOCK_ID__REALTIME_COARSE ? 3 : 2;
    return !is_private(clock_id);
}

static void add_link(struct clock *clock, struct link link) {
    /* After a clock has stepped back, its times mean what the newer snapshot says. */
    while (clock->links.count && vector_last(&clock->links).time_ns >= link.time_ns)
        clock->links.count--;
    vector_push(&clock->links, link);
}

void clocks_read_snapshot(struct clocks *clocks, uint32_t sequence_id,
                          const Trace__ClockSnapshot *snapshot) {
    uint32_t primary = snapshot->primary_trace_clock;
    if (!clocks->has_snapshot && primary && !is_private(primary))
        clocks->trace_clock = primary;
    const Trace__ClockSnapshot__Clock *target = NULL;
    int best = -1;
    for (size_t i = 0; i < snapshot->n_clocks; i++) {
        int near = nearness(clocks, sequence_id, snapshot->clocks[i]->clock_id);
        if (near > best) {
            best = near;
            target = snapshot->clocks[i];
        }
    }
    for (size_t i = 0; target && i < snapshot->n_clocks; i++) {
        const Trace__ClockSnapshot__Clock *reading = snapshot->clocks[i];
        struct clock *clock = find_or_add(clocks, key_of(sequence_id, reading->clock_id));
        bool is_direct = target->clock_id == clocks->trace_clock;
        clock->unit_ns = unit_ns_of(reading);
        clock->latest_ns = time_ns_of(reading);
        clock->is_incremental = reading->is_incremental;
        if (reading != target && (is_direct || !clock->is_direct || is_private(reading->clock_id)))
            add_link(clock, (struct link){clock->latest_ns,
                                          wrapping_subtract(time_ns_of(target), clock->latest_ns),
                                          key_of(sequence_id, target->clock_id)});
        clock->is_direct |= is_direct;
        clocks->has_snapshot = true;
    }
}

/* The latest link at or before the time, else the first. */
static const struct link *link_at(const struct clock *clock, int64_t time_ns) {
    size_t after = search_after(&clock->links, time_ns, time_ns);
    return &clock->links.items[after ? after - 1 : 0];
}

int64_t clocks_convert_other(struct clocks *clocks, uint32_t sequence_id, uint32_t clock_id,
                             uint64_t time) {
    struct clock *clock = find(clocks, key_of(sequence_id, clock_id));
    int64_t time_ns = clock ? wrapping_multiply((int64_t)time, clock->unit_ns) : (int64_t)time;
    if (clock && clock->is_incremental)
        time_ns = clock->latest_ns = wrapping_add(clock->latest_ns, time_ns);
    for (int step = 0; clock && clock->links.count && step < LONGEST_CHAIN; step++) {
        const struct link *link = link_at(clock, time_ns);
        time_ns = wrapping_add(time_ns, link->offset_ns);
        if (link->target == clocks->trace_clock)
            return clocks_bound(time_ns);
        clock = find(clocks, link->target);
    }
    clocks->unknown_count++;
    return clocks_bound(time_ns);
}

int64_t clocks_convert_legacy(struct clocks *clocks, int64_t time_us) {
    return clocks_convert(clocks, 0, TRACE__CLOCK_ID__MONOTONIC,
                          (uint64_t)wrapping_multiply(time_us, NS_PER_US));
}

void clocks_settle(struct clocks *clocks) {
    problems_add(clocks->profile, PROBLEM_UNKNOWN_CLOCK, clocks->unknown_count);
    clocks->unknown_count = 0;
}
