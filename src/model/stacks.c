#include "model/stacks.h"

#include "base/text.h"

void stacks_init(struct stacks *stacks) {
    *stacks = (struct stacks){0};
    vector_extend(&stacks->modules, 1);
    vector_extend(&stacks->frames, 1);
    vector_extend(&stacks->callsites, 1);
}

void stacks_free(struct stacks *stacks) {
    vector_free(&stacks->modules);
    vector_free(&stacks->frames);
    vector_free(&stacks->locations);
    vector_free(&stacks->callsites);
    map_free(&stacks->module_ids);
    map_free(&stacks->frame_ids);
    edges_free(&stacks->callsite_index);
}

module_id stacks_module(struct stacks *stacks, struct pool *strings, string_id path,
                        string_id build_id) {
    uint32_t *id = map_insert(&stacks->module_ids, map_pair(path, build_id));
    if (!*id) {
        *id = (module_id)stacks->modules.count;
        string_id name = pool_intern_text(strings, text_base_name(pool_text(strings, path)));
        vector_push(&stacks->modules,
                    (struct module){.path = path, .name = name, .build_id = build_id});
    }
    return *id;
}

static bool frames_equal(const struct frame *a, const struct frame *b) {
    return a->address == b->address && a->module == b->module && a->flags == b->flags &&
           a->given.name == b->given.name && a->given.file == b->given.file &&
           a->given.line == b->given.line;
}

frame_id stacks_frame(struct stacks *stacks, const struct frame *frame) {
    uint64_t key = map_hash(frame->address) + map_pair(frame->module, frame->given.name);
    key = map_hash(key) + map_pair(frame->given.file, frame->given.line);
    /* Frames whose keys collide take the following ones. */
    for (key = map_hash(key) + frame->flags;; key++) {
        uint32_t *id = map_insert(&stacks->frame_ids, key);
        if (!*id) {
            *id = (frame_id)stacks->frames.count;
            vector_push(&stacks->frames, (struct frame){.address = frame->address,
                                                        .module = frame->module,
                                                        .flags = frame->flags,
                                                        .given = frame->given});
            return *id;
        }
        if (frames_equal(&stacks->frames.items[*id], frame))
            return *id;
    }
}

void stacks_name_frame(struct stacks *stacks, frame_id id, const struct location *locations,
                       size_t count) {
    struct frame *frame = &stacks->frames.items[id];
    if (count > frame->location_count) {
        frame->first_location = (uint32_t)stacks->locations.count;
        vector_extend(&stacks->locations, frame->first_location + count);
    }
    frame->location_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        stacks->locations.items[frame->first_location + i] = locations[i];
    stacks->names_version++;
}
