#include "readers/perf/address_space.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "readers/perf/frames.h"
#include "readers/perf/placements.h"
#include "symbols/jit_map.h"
#include "symbols/unwind.h"

struct step {
    uint64_t address;
    callsite_id callsite;
};

struct address_space {
    struct images *images;
    int64_t pid;
    struct placements *placements;
    uint64_t state; /* changes with every new mapping */

    struct map frames; /* by address */
    bool has_unknown_frames;
    /* The stack that was last asked for, root first. The next one mostly begins the same way. */
    callsite_id path_parent;
    uint64_t path_era;
    VECTOR(struct step) path;

    struct jit_map *jit_map;
    uint64_t jit_round;
    bool has_stale_names;
    vector_u32 unnamed_jit_frames;
};

struct address_space *address_space_create(struct images *images, int64_t pid) {
    struct address_space *space = memory_zeroed(1, sizeof *space);
    space->images = images;
    space->pid = pid;
    space->state = ++images->last_state;
    return space;
}

struct address_space *address_space_fork(const struct address_space *parent, int64_t pid) {
    struct address_space *space = address_space_create(parent->images, pid);
    space->placements = placements_share(parent->placements);
    return space;
}

void address_space_free(struct address_space *space) {
    if (!space)
        return;
    placements_release(space->placements);
    map_free(&space->frames);
    vector_free(&space->path);
    vector_free(&space->unnamed_jit_frames);
    if (space->jit_map)
        jit_map_free(space->jit_map);
    free(space);
}

static const struct placement *placement_at(const struct address_space *space, uint64_t address) {
    return placements_find(space->placements, address, address);
}

static void forget_frames(struct address_space *space) {
    map_clear(&space->frames);
    space->has_unknown_frames = false;
    space->path.count = 0;
}

void address_space_add(struct address_space *space, const struct region *region) {
    struct images *images = space->images;
    struct placement added = {
        .start = region->start,
        .end = region->start + MIN(region->size, UINT64_MAX - region->start),
        .file_offset = region->file_offset,
        .is_data = region->is_data,
    };
    if (added.start == added.end)
        return;
    added.image = space->pid == ADDRESS_SPACE_KERNEL ? images_find_kernel(images, region->path)
                                                     : images_find(images, space->pid, region);
    const struct placement *known = placements_find(space->placements, added.start, added.end - 1);
    if (known && known->image == added.image && known->start == added.start &&
        known->end == added.end && known->file_offset == added.file_offset &&
        known->is_data == added.is_data && added.image->kind == IMAGE_FILE)
        return;
    if (known || space->has_unknown_frames)
        forget_frames(space);
    space->placements = placements_add(space->placements, &added);
    space->state = ++images->last_state;
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
bool address_space_parse_line(const char *line, struct region *region) {
    *region = (struct region){0};
    uint64_t end;
    char permissions[5];
    int path_start = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &region->start,
               &end, permissions, &region->file_offset, &region->inode, &path_start) != 5 ||
        !path_start || end < region->start)
        return false;
    region->size = end - region->start;
    region->path = line + path_start;
    region->is_data = !strchr(permissions, 'x');
    return true;
}

bool address_space_read_proc(struct address_space *space, int64_t tid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/task/%" PRId64 "/maps", space->pid, tid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return false;
    char *line = NULL;
    bool has_any = false;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0; has_any = true) {
        struct region region;
        line[strcspn(line, "\n")] = '\0';
        if (address_space_parse_line(line, &region) && !region.is_data)
            address_space_add(space, &region);
    }
    free(line);
    fclose(maps);
    return has_any;
}

bool address_space_contains(const struct address_space *space, uint64_t address) {
    return placement_at(space, address) != NULL;
}

static const char *find_jit_name(struct address_space *space, uint64_t address) {
    struct images *images = space->images;
    if (images->is_simpleperf)
        return frames_recorded_jit_name(images, space->pid, address);
    if (!images->is_live && !host_made_recording(&images->provenance))
        return NULL;
    if (!space->jit_map)
        space->jit_map = jit_map_create(space->pid, images->is_live);
    const char *name = jit_map_find(space->jit_map, address);
    if (name || !jit_map_refresh(space->jit_map))
        return name;
    space->has_stale_names = true;
    return jit_map_find(space->jit_map, address);
}

static void name_earlier_jit_frames(struct address_space *space) {
    struct profile *profile = space->images->profile;
    size_t kept = 0;
    vector_each (id, &space->unnamed_jit_frames) {
        const char *name = jit_map_find(space->jit_map, profile->stacks.frames.items[*id].address);
        if (name)
            stacks_name_frame(&profile->stacks, *id,
                              &(struct location){profile_intern(profile, name)}, 1);
        else
            space->unnamed_jit_frames.items[kept++] = *id;
    }
    space->unnamed_jit_frames.count = kept;
}

void address_space_refresh_jit_names(struct address_space *space) {
    if (!space || !space->jit_map)
        return;
    space->jit_round = space->images->round;
    if (jit_map_refresh(space->jit_map) || space->has_stale_names) {
        forget_frames(space);
        name_earlier_jit_frames(space);
    }
    space->has_stale_names = false;
}

static frame_id await_jit_name(struct address_space *space, uint64_t address) {
    size_t known_count = space->images->profile->stacks.frames.count;
    frame_id frame = frames_unnamed_jit(space->images, space->pid, address);
    if (frame >= known_count)
        vector_push(&space->unnamed_jit_frames, frame);
    return frame;
}

static bool may_hold_jit_code(const struct address_space *space,
                              const struct placement *placement) {
    if (!placement)
        return space->images->is_simpleperf;
    return placement->image->kind == IMAGE_ANONYMOUS ||
           text_starts_with(profile_text(space->images->profile, placement->image->path),
                            "/memfd:");
}

static frame_id resolve(struct address_space *space, uint64_t address) {
    struct images *images = space->images;
    const struct placement *placement = placement_at(space, address);
    space->has_unknown_frames |= !placement;
    if (space->pid == ADDRESS_SPACE_KERNEL)
        return frames_in_kernel(images, placement, address);
    const char *name = may_hold_jit_code(space, placement) ? find_jit_name(space, address) : NULL;
    if (name)
        return frames_named(images, "[JIT]", name);
    if (images->is_live && placement && !placement->is_data &&
        placement->image->kind == IMAGE_ANONYMOUS)
        return await_jit_name(space, address);
    frame_id frame = placement ? frames_in_image(images, space->pid, placement, address) : 0;
    return frame ? frame : frames_unknown(images);
}

frame_id address_space_frame(struct address_space *space, uint64_t address) {
    /* Code without frame pointers yields ever new addresses, which must not fill the memory. */
    const size_t most_remembered = 1 << 20;
    frame_id frame = map_get(&space->frames, address);
    if (frame)
        return frame;
    if (space->frames.count == most_remembered)
        map_clear(&space->frames);
    frame = resolve(space, address);
    map_put(&space->frames, address, frame);
    return frame;
}

/* What a frame is depends on its neighbours here, so no part of the last stack can be reused. */
static callsite_id extend_with_java(struct address_space *space, callsite_id parent,
                                    const uint64_t *addresses, size_t count) {
    struct images *images = space->images;
    struct stacks *stacks = &images->profile->stacks;
    vector_extend(&images->scratch_frames, count);
    frame_id *frames = images->scratch_frames.items;
    for (size_t i = 0; i < count; i++)
        frames[i] = address_space_frame(space, addresses[i]);
    java_flag_interpreter(&images->java, stacks, frames, count);
    while (count)
        parent = stacks_callsite(stacks, parent, frames[--count]);
    return parent;
}

callsite_id address_space_extend(struct address_space *space, callsite_id parent,
                                 const uint64_t *addresses, size_t count) {
    struct images *images = space->images;
    if (space->jit_map && space->jit_round != images->round)
        address_space_refresh_jit_names(space);
    if (images->java.is_present)
        return extend_with_java(space, parent, addresses, count);
    bool is_comparable = parent == space->path_parent && space->path_era == images->callsite_era;
    size_t depth = 0, comparable = is_comparable ? MIN(count, space->path.count) : 0;
    while (depth < comparable && space->path.items[depth].address == addresses[count - 1 - depth])
        depth++;
    vector_reserve(&space->path, count);
    space->path.count = count;
    space->path_parent = parent;
    space->path_era = images->callsite_era;
    callsite_id callsite = depth ? space->path.items[depth - 1].callsite : parent;
    for (; depth < count; depth++) {
        uint64_t address = addresses[count - 1 - depth];
        callsite = stacks_callsite(&images->profile->stacks, callsite,
                                   address_space_frame(space, address));
        space->path.items[depth] = (struct step){address, callsite};
    }
    return callsite;
}

callsite_id address_space_callsite(struct address_space *space, const uint64_t *return_addresses,
                                   size_t count) {
    callsite_id callsite = 0;
    while (count)
        callsite = stacks_callsite(&space->images->profile->stacks, callsite,
                                   address_space_frame(space, return_addresses[--count] - 1));
    return callsite;
}

static bool find_code(void *context, uint64_t address, struct unwind_code *code) {
    struct address_space *space = context;
    const struct placement *placement = placement_at(space, address);
    if (!placement || placement->is_data)
        return false;
    *code = (struct unwind_code){.binary = images_binary(space->images, space->pid, placement)};
    if (code->binary) {
        uint64_t offset = placement->file_offset;
        if (placement->image->archive_offset)
            offset -= binary_facts(code->binary)->archive_offset;
        code->bias = binary_mapping_bias(code->binary, placement->start, offset);
    }
    return true;
}

bool address_space_lacks_file(const struct address_space *space, uint64_t address) {
    const struct placement *placement = placement_at(space, address);
    return placement && placement->image->was_sought && !placement->image->binary;
}

void address_space_prepare_unwind(struct address_space *space, struct unwind_sample *sample) {
    sample->space = space->state;
    sample->find = find_code;
    sample->context = space;
}
