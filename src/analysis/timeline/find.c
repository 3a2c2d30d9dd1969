/* Searching the timeline by name. */
#include "analysis/side.h"
#include "analysis/timeline/painter.h"
#include "base/search.h"

enum {
    VERDICT_NO = 1,
    VERDICT_YES
};

struct finder {
    const struct profile *profile;
    struct sample_index *samples;
    struct pattern *pattern;
    int direction;
    int64_t from_ns;
    struct picture_match best; /* on the profile's clock */
    VECTOR(uint8_t) verdicts;  /* by string */
    vector_u32 outermost;      /* by prefix: the outermost one of its stack that matches, or 0 */
};

static bool is_nearer(const struct finder *finder, int64_t start_ns) {
    return !finder->best.exists || COMPARE(finder->best.start_ns, start_ns) == finder->direction;
}

static bool text_matches(struct finder *finder, string_id id) {
    uint8_t *verdict = &finder->verdicts.items[id];
    if (!*verdict)
        *verdict = id && pattern_matches(finder->pattern, profile_text(finder->profile, id))
                       ? VERDICT_YES
                       : VERDICT_NO;
    return *verdict == VERDICT_YES;
}

static void search_lane(struct finder *finder, track_id id, uint32_t depth) {
    const struct track *track = &finder->profile->timeline.tracks.items[id];
    const slice_lane *lane = &track->lanes.items[depth];
    size_t i = finder->direction > 0 ? search_after(lane, start_ns, finder->from_ns)
                                     : search_from(lane, start_ns, finder->from_ns) - 1;
    for (; i < lane->count && is_nearer(finder, lane->items[i].start_ns);
         i += (size_t)finder->direction) {
        const struct slice *slice = &lane->items[i];
        if (text_matches(finder, slice->name) || text_matches(finder, slice->arguments))
            finder->best = (struct picture_match){true,
                                                  {ROW_SLICES, id, depth},
                                                  picture_group_of(finder->profile, track),
                                                  slice->start_ns,
                                                  slice->end_ns};
    }
}

static void mark_prefixes(struct finder *finder) {
    const struct prefixes *prefixes = &finder->samples->shape.prefixes;
    const struct functions *functions = finder->samples->naming->functions;
    uint8_t *verdicts = memory_zeroed(functions->entries.count, 1);
    vector_extend(&finder->outermost, prefixes_count(prefixes));
    for (prefix_id id = 1; id < prefixes_count(prefixes); id++) {
        struct prefix prefix = prefixes->entries.items[id];
        if (!verdicts[prefix.function])
            verdicts[prefix.function] =
                pattern_matches(finder->pattern, functions->entries.items[prefix.function].name)
                    ? VERDICT_YES
                    : VERDICT_NO;
        prefix_id above = finder->outermost.items[prefix.parent];
        finder->outermost.items[id] = above                                      ? above
                                      : verdicts[prefix.function] == VERDICT_YES ? id
                                                                                 : 0;
    }
    free(verdicts);
}

static int64_t end_of_run(struct finder *finder, const struct thread_samples *thread,
                          size_t position) {
    struct sample_column last = sample_index_column(finder->samples, thread, position);
    while (++position < thread->rows.count) {
        struct sample_column next = sample_index_column(finder->samples, thread, position);
        if (next.start_ns != last.end_ns ||
            finder->outermost.items[next.leaf] != finder->outermost.items[last.leaf])
            break;
        last = next;
    }
    return last.end_ns;
}

/* Finds where a run of a matching function starts. */
static void search_thread(struct finder *finder, thread_id id) {
    const struct thread_samples *thread = &finder->samples->threads.items[id];
    size_t start = sample_index_search(finder->samples, thread, finder->from_ns);
    for (size_t i = finder->direction > 0 ? start : MIN(start, thread->rows.count - 1);
         i < thread->rows.count; i += (size_t)finder->direction) {
        struct sample_column sample = sample_index_column(finder->samples, thread, i);
        if (!is_nearer(finder, sample.start_ns))
            return;
        prefix_id match = finder->outermost.items[sample.leaf];
        if (!match || COMPARE(sample.start_ns, finder->from_ns) != finder->direction)
            continue;
        struct sample_column before =
            i ? sample_index_column(finder->samples, thread, i - 1) : (struct sample_column){0};
        if (before.end_ns != sample.start_ns || finder->outermost.items[before.leaf] != match)
            finder->best =
                (struct picture_match){true,
                                       {ROW_FRAMES, id, finder->samples->depths.items[match] - 1},
                                       finder->profile->tasks.threads.items[id].process,
                                       sample.start_ns,
                                       end_of_run(finder, thread, i)};
    }
}

static void search_all(struct finder *finder) {
    for (track_id id = 1; id < finder->profile->timeline.tracks.count; id++)
        for (uint32_t depth = 0; depth < finder->profile->timeline.tracks.items[id].lanes.count;
             depth++)
            search_lane(finder, id, depth);
    for (thread_id id = 0; id < finder->samples->threads.count; id++)
        search_thread(finder, id);
}

bool picture_find(struct analysis *analysis, const struct query *query, const char *pattern,
                  int64_t time_ns, int direction, struct picture_match *match,
                  struct error *error) {
    const struct profile *profile = analysis->now.profile;
    struct event_index *index = event_index_update(analysis, query, error);
    struct pattern *compiled = index ? pattern_compile(pattern, PATTERN_SMART_CASE, error) : NULL;
    if (!compiled)
        return false;
    struct finder finder = {profile, &index->samples, compiled, direction,
                            saturating_add(profile->start_ns, time_ns)};
    vector_extend(&finder.verdicts, pool_id_limit(&profile->strings));
    mark_prefixes(&finder);
    search_all(&finder);
    finder.from_ns = direction > 0 ? INT64_MIN : INT64_MAX;
    if (!finder.best.exists)
        search_all(&finder);
    *match = finder.best;
    match->start_ns = wrapping_subtract(match->start_ns, profile->start_ns);
    match->end_ns = wrapping_subtract(MIN(match->end_ns, profile->end_ns), profile->start_ns);
    bool is_sound = pattern_check(compiled, error);
    pattern_free(compiled);
    vector_free(&finder.verdicts);
    vector_free(&finder.outermost);
    return is_sound;
}
