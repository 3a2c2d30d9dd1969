#include "symbols/lookup.h"

#include "base/numbers.h"
#include "symbols/coverage.h"
#include "symbols/image.h"
#include "symbols/lookup_batch.h"

enum {
    /* Batches start small, so that names appear soon, and grow, because each one that is applied
     * makes the views rebuild their trees. */
    FIRST_BATCH_SIZE = 1024,
    LARGEST_BATCH_SIZE = 128 * 1024,
    /* Heat is estimated from a bounded part of the profile, whatever its size. */
    HEAT_ROWS = 8192,
    HEAT_DEPTH = 128,
};

struct module_work {
    vector_u32 held; /* frames that wait for the module to be sought */
    bool has_dwarf, is_corrected;
    bool has_inlined_frames; /* from the profile itself */
};

struct waiting_frame {
    frame_id id;
    float heat;
};

struct lookup {
    bool use_dwarf;
    uint64_t round;
    size_t seen_frames, batch_size;
    bool has_news; /* since the coverage was published */
    struct coverage coverage;
    VECTOR(struct module_work) modules;
    vector_u32 unsought;
    VECTOR(struct waiting_frame) queue; /* the hottest last */
    size_t unsorted_count;
    VECTOR(bool) is_ours; /* by frame: its locations came from here, and may be replaced */
};

struct lookup *lookup_create(bool use_dwarf) {
    struct lookup *lookup = memory_zeroed(1, sizeof *lookup);
    lookup->use_dwarf = use_dwarf;
    lookup->seen_frames = 1;
    lookup->batch_size = FIRST_BATCH_SIZE;
    return lookup;
}

static void forget_work(struct lookup *lookup) {
    vector_each (work, &lookup->modules)
        vector_free(&work->held);
    vector_free(&lookup->modules);
    vector_free(&lookup->unsought);
    vector_free(&lookup->queue);
    coverage_free(&lookup->coverage);
}

void lookup_free(struct lookup *lookup) {
    if (!lookup)
        return;
    forget_work(lookup);
    vector_free(&lookup->is_ours);
    free(lookup);
}

void lookup_retry(struct lookup *lookup, struct profile *profile) {
    forget_work(lookup);
    lookup->round++;
    lookup->seen_frames = 1;
}

static bool is_ours(const struct lookup *lookup, frame_id id) {
    return id < lookup->is_ours.count && lookup->is_ours.items[id];
}

/* A frame that came with a bare name can still gain lines and inlined calls. */
static bool could_gain(const struct lookup *lookup, const struct stacks *stacks, frame_id id) {
    if (!coverage_is_named(stacks, id) || is_ours(lookup, id))
        return true;
    size_t count;
    const struct location *location = stacks_locations(stacks, id, &count);
    return lookup->use_dwarf && count == 1 && !location->line && !location->file &&
           !(stacks->frames.items[id].flags & (FRAME_JAVA | FRAME_INLINED));
}

static void enqueue(struct lookup *lookup, const struct stacks *stacks, frame_id id) {
    const struct module_work *work = &lookup->modules.items[stacks->frames.items[id].module];
    bool adds_to_name = (work->has_dwarf && !work->has_inlined_frames) || work->is_corrected;
    if (coverage_is_named(stacks, id) && !is_ours(lookup, id) && !adds_to_name)
        return;
    vector_push(&lookup->queue, (struct waiting_frame){id});
    lookup->unsorted_count++;
}

static void take_new_frames(struct lookup *lookup, const struct stacks *stacks) {
    vector_extend(&lookup->modules, stacks->modules.count);
    lookup->has_news |= lookup->seen_frames < stacks->frames.count;
    for (; lookup->seen_frames < stacks->frames.count; lookup->seen_frames++) {
        frame_id id = (frame_id)lookup->seen_frames;
        const struct frame *frame = &stacks->frames.items[id];
        if (!frame->module)
            continue;
        coverage_add_frame(&lookup->coverage, stacks, id);
        struct module_work *work = &lookup->modules.items[frame->module];
        work->has_inlined_frames |= (frame->flags & FRAME_INLINED) != 0;
        const struct module_coverage *known = coverage_of(&lookup->coverage, frame->module);
        if (stacks->modules.items[frame->module].addresses == ADDRESSES_NONE ||
            (known->is_sought && !known->has_file) || !could_gain(lookup, stacks, id))
            continue;
        if (known->is_sought) {
            enqueue(lookup, stacks, id);
            continue;
        }
        if (!work->held.count)
            vector_push(&lookup->unsought, frame->module);
        vector_push(&work->held, id);
    }
}

static int compare_heat(const void *left, const void *right) {
    const struct waiting_frame *a = left, *b = right;
    return a->heat != b->heat ? COMPARE(a->heat, b->heat) : COMPARE(b->id, a->id);
}

static void sort_by_heat(struct lookup *lookup, const struct profile *profile) {
    const struct stacks *stacks = &profile->stacks;
    const struct metric *metric = profile_default_metric(profile);
    lookup->unsorted_count = 0;
    if (!metric || !metric->samples)
        return;
    float *heat = memory_zeroed(stacks->frames.count, sizeof *heat);
    size_t row_count = metric->samples->rows.count;
    for (size_t row = 0; row < row_count; row += row_count / HEAT_ROWS + 1) {
        float weight = (float)magnitude(metric_value(metric, row));
        callsite_id at = metric->samples->rows.items[row].callsite;
        for (int depth = 0; at && depth < HEAT_DEPTH; depth++) {
            heat[stacks->callsites.items[at].frame] += weight;
            at = stacks->callsites.items[at].parent;
        }
    }
    vector_each (frame, &lookup->queue)
        frame->heat = heat[frame->id];
    free(heat);
    vector_sort(&lookup->queue, compare_heat);
}

static void collect_frames(struct lookup *lookup, const struct profile *profile,
                           struct lookup_batch *batch) {
    if (lookup->queue.count > lookup->batch_size && lookup->unsorted_count > lookup->batch_size / 2)
        sort_by_heat(lookup, profile);
    struct map positions = {0};
    while (lookup->queue.count && batch->frames.count < lookup->batch_size) {
        frame_id id = lookup->queue.items[--lookup->queue.count].id;
        const struct frame *frame = &profile->stacks.frames.items[id];
        uint32_t *position = map_insert(&positions, frame->module);
        if (!*position)
            *position = batch_add_module(batch, profile, frame->module) + 1;
        vector_push(&batch->frames, (struct batch_frame){id, *position - 1, frame->address});
    }
    map_free(&positions);
    lookup->batch_size =
        lookup->queue.count ? MIN(lookup->batch_size * 4, LARGEST_BATCH_SIZE) : FIRST_BATCH_SIZE;
}

struct lookup_batch *lookup_collect(struct lookup *lookup, struct profile *profile) {
    take_new_frames(lookup, &profile->stacks);
    if (!lookup->unsought.count && !lookup->queue.count) {
        if (lookup->has_news || lookup->coverage.names_version != profile->stacks.names_version)
            coverage_publish(&lookup->coverage, profile);
        lookup->has_news = false;
        return NULL;
    }
    struct lookup_batch *batch = memory_zeroed(1, sizeof *batch);
    batch->lookup = lookup;
    batch->round = lookup->round;
    batch->use_dwarf = lookup->use_dwarf;
    vector_each (id, &lookup->unsought)
        batch_add_module(batch, profile, *id);
    if (!lookup->unsought.count)
        collect_frames(lookup, profile, batch);
    return batch;
}

static void apply_module(struct lookup *lookup, struct profile *profile,
                         const struct batch_module *entry) {
    struct module_coverage *known = coverage_of(&lookup->coverage, entry->id);
    if (!entry->is_resolved || known->is_sought)
        return;
    struct module_work *work = &lookup->modules.items[entry->id];
    known->is_sought = true;
    known->has_file = entry->binary != NULL;
    known->reason = profile_intern(profile, entry->reason);
    if (known->has_file) {
        known->file = profile_intern(profile, entry->facts.path);
        known->is_stripped = entry->facts.is_stripped;
        if (!entry->wanted.is_local && !build_id_is_known(entry->wanted.build_id))
            known->reason = profile_intern(profile, "matched by name: the profile has no build id");
        work->has_dwarf = entry->facts.has_dwarf;
        work->is_corrected = entry->module.addresses == ADDRESSES_PERFETTO && entry->correction;
        vector_each (id, &work->held)
            enqueue(lookup, &profile->stacks, *id);
    }
    vector_free(&work->held);
}

static void apply_modules(struct lookup *lookup, struct profile *profile,
                          const struct lookup_batch *batch) {
    vector_each (entry, &batch->modules)
        apply_module(lookup, profile, entry);
    size_t kept = 0;
    vector_each (id, &lookup->unsought)
        if (!coverage_of(&lookup->coverage, *id)->is_sought)
            lookup->unsought.items[kept++] = *id;
    lookup->unsought.count = kept;
}

/* Names repeat, and come at the same address each time, which is quicker to hash than they are. */
static string_id intern_once(struct profile *profile, struct map *known, const char *text) {
    if (!*text)
        return 0;
    uint32_t *id = map_insert(known, (uintptr_t)text);
    if (!*id)
        *id = profile_intern(profile, text);
    return *id;
}

static void apply_frames(struct lookup *lookup, struct profile *profile,
                         const struct lookup_batch *batch) {
    struct stacks *stacks = &profile->stacks;
    VECTOR(struct location) locations = {0};
    struct map texts = {0};
    vector_extend(&lookup->is_ours, stacks->frames.count);
    for (size_t i = 0; i < batch->resolved_count; i++) {
        const struct batch_frame *frame = &batch->frames.items[i];
        if (!frame->place_count || !could_gain(lookup, stacks, frame->id))
            continue;
        locations.count = 0;
        for (size_t at = 0; at < frame->place_count; at++) {
            const struct code_place *place = &batch->places.items[frame->first_place + at];
            vector_push(&locations,
                        (struct location){intern_once(profile, &texts, place->name),
                                          intern_once(profile, &texts, place->file), place->line});
        }
        /* The name that a frame came with stands, unless the device took it from a wrong address.
         */
        const struct batch_module *entry = &batch->modules.items[frame->module];
        bool is_suspect = entry->module.addresses == ADDRESSES_PERFETTO && entry->correction;
        string_id given = stacks->frames.items[frame->id].given.name;
        if (given && (!is_suspect || !locations.items[0].name))
            locations.items[0].name = given;
        stacks_name_frame(stacks, frame->id, locations.items, locations.count);
        lookup->is_ours.items[frame->id] = true;
    }
    vector_free(&locations);
    map_free(&texts);
}

void lookup_apply(struct profile *profile, struct lookup_batch *batch) {
    struct lookup *lookup = batch->lookup;
    if (batch->round == lookup->round) {
        apply_modules(lookup, profile, batch);
        apply_frames(lookup, profile, batch);
        for (size_t i = batch->frames.count; i > batch->resolved_count; i--)
            vector_push(&lookup->queue, (struct waiting_frame){batch->frames.items[i - 1].id});
        lookup->has_news = true;
    }
    batch_free(batch);
}

void lookup_run(struct lookup *lookup, struct profile *profile, struct binaries *binaries) {
    for (struct lookup_batch *batch; (batch = lookup_collect(lookup, profile));) {
        lookup_resolve(binaries, batch, NULL);
        lookup_apply(profile, batch);
    }
}
