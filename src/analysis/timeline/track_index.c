#include "analysis/timeline/track_index.h"

#include <math.h>

#include "base/numbers.h"
#include "base/search.h"

enum {
    BLOCK = 32
};

void track_index_free(struct track_index *index) {
    vector_free(&index->states_before);
    for (int level = 0; level < INDEX_LEVELS; level++)
        vector_free(&index->highest[level]);
}

/* Adds the changes from `first` up to `end`, the last of them until `until_ns`. */
static void add_states(struct state_times *times, const struct track *track, size_t first,
                       size_t end, int64_t until_ns) {
    for (size_t i = first; i < end; i++) {
        const struct state_change *change = &track->states.items[i];
        int state = track->kind != TRACK_CPU ? change->state
                    : change->thread         ? STATE_RUNNING
                                             : STATE_SLEEPING;
        int64_t end_ns = i + 1 < end ? change[1].time_ns : until_ns;
        times->ns[state] =
            wrapping_add(times->ns[state], wrapping_subtract(end_ns, change->time_ns));
    }
}

struct state_times track_index_states(struct track_index *index, const struct track *track,
                                      int64_t time_ns) {
    size_t end = search_from(&track->states, time_ns, time_ns), block = end ? (end - 1) / BLOCK : 0;
    vector_extend(&index->states_before, 1);
    while (index->states_before.count <= block) {
        size_t next = index->states_before.count * BLOCK;
        struct state_times times = vector_last(&index->states_before);
        add_states(&times, track, next - BLOCK, next, track->states.items[next].time_ns);
        vector_push(&index->states_before, times);
    }
    struct state_times times = index->states_before.items[block];
    add_states(&times, track, block * BLOCK, end, time_ns);
    return times;
}

/* Level -1 is the values themselves. */
static double entry(const struct track_index *index, const struct track *track, int level,
                    size_t position) {
    return level < 0 ? track->values.items[position].value : index->highest[level].items[position];
}

static void extend_levels(struct track_index *index, const struct track *track) {
    size_t below = track->values.count;
    for (int level = 0; level < INDEX_LEVELS; below = index->highest[level++].count) {
        for (size_t block = index->highest[level].count; block < below / BLOCK; block++) {
            double highest = -INFINITY;
            for (size_t i = block * BLOCK; i < (block + 1) * BLOCK; i++)
                highest = fmax(highest, entry(index, track, level - 1, i));
            vector_push(&index->highest[level], highest);
        }
    }
}

double track_index_highest(struct track_index *index, const struct track *track, size_t first,
                           size_t end) {
    extend_levels(index, track);
    double highest = -INFINITY;
    for (int level = -1; first < end; level++, first /= BLOCK, end /= BLOCK) {
        while (first < end && (first % BLOCK || level == INDEX_LEVELS - 1))
            highest = fmax(highest, entry(index, track, level, first++));
        while (first < end && end % BLOCK)
            highest = fmax(highest, entry(index, track, level, --end));
    }
    return highest;
}
