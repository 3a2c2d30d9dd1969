#include "readers/perfetto/stack_tables.h"

#include <string.h>

#include "base/buffer.h"

enum {
    LONGEST_BUILD_ID = 64,
    LONGEST_PATH = 4096,
};

struct resolver {
    struct stack_tables *tables;
    struct code *code;
    bool is_needed; /* now, so what is missing will not come */
};

typedef bool resolve_function(const struct resolver *resolver, const void *message, uint32_t *id);

static inline bool find(const struct resolver *resolver, struct stack_table *table, uint64_t iid,
                        resolve_function *resolve, uint32_t *id) {
    uint32_t copy;
    if (interned_find(&table->resolved, iid, id))
        return true;
    if (!interned_find(&table->waiting, iid, &copy) ||
        !resolve(resolver, resolver->tables->copies.items[copy], id))
        return false;
    interned_put(&table->resolved, iid, *id);
    return true;
}

static bool resolve_mapping(const struct resolver *resolver, const void *message, module_id *id) {
    const Trace__Mapping *mapping = message;
    string_id build_id, part;
    bool is_whole =
        interned_find_optional(&resolver->tables->build_ids, mapping->build_id, &build_id);
    if (mapping->has_offsets_build_id)
        build_id = code_build_id(resolver->code, mapping->offsets_build_id);
    struct buffer path = {0};
    for (size_t i = 0; i < mapping->n_path_string_ids && path.size < LONGEST_PATH; i++) {
        is_whole &= interned_find_optional(&resolver->tables->mapping_paths,
                                           mapping->path_string_ids[i], &part);
        buffer_format(&path, "/%.*s", LONGEST_PATH, profile_text(resolver->code->profile, part));
    }
    if (is_whole || resolver->is_needed)
        *id = code_module(resolver->code, buffer_text(&path), build_id, mapping);
    buffer_free(&path);
    return is_whole || resolver->is_needed;
}

static bool resolve_frame(const struct resolver *resolver, const void *message, frame_id *id) {
    const Trace__Frame *frame = message;
    struct stack_tables *tables = resolver->tables;
    struct location given = {.line = frame->line_number};
    module_id module = 0;
    bool is_whole =
        find(resolver, &tables->mappings, frame->mapping_id, resolve_mapping, &module) ||
        !frame->mapping_id;
    is_whole &=
        interned_find_optional(&tables->function_names, frame->function_name_id, &given.name);
    is_whole &= interned_find_optional(&tables->source_paths, frame->source_path_iid, &given.file);
    if (!is_whole && !resolver->is_needed)
        return false;
    *id = code_frame(resolver->code,
                     (struct frame){frame->rel_pc, module,
                                    frame->is_interpreter ? FRAME_INTERPRETER : 0, given});
    return true;
}

static bool resolve_callstack(const struct resolver *resolver, const void *message,
                              callsite_id *id) {
    const Trace__Callstack *callstack = message;
    struct code *code = resolver->code;
    code_begin_stack(code);
    for (size_t i = 0; i < callstack->n_frame_ids; i++) {
        frame_id frame;
        if (!find(resolver, &resolver->tables->frames, callstack->frame_ids[i], resolve_frame,
                  &frame))
            return false;
        code_push_frame(code, frame);
    }
    *id = code_end_stack(code);
    return true;
}

static void *copy_bytes(struct stack_tables *tables, const void *bytes, size_t size) {
    return size ? memcpy(arena_allocate(&tables->arena, size), bytes, size) : NULL;
}

/* Returns the copy if the entry has to wait, for the caller to copy what it points to. */
static void *add(const struct resolver *resolver, struct stack_table *table, uint64_t iid,
                 resolve_function *resolve, const ProtobufCMessage *message) {
    uint32_t id;
    if (resolve(resolver, message, &id)) {
        interned_put(&table->resolved, iid, id);
        return NULL;
    }
    struct stack_tables *tables = resolver->tables;
    void *copy = copy_bytes(tables, message, message->descriptor->sizeof_message);
    interned_remove(&table->resolved, iid);
    interned_put(&table->waiting, iid, (uint32_t)tables->copies.count);
    vector_push(&tables->copies, copy);
    return copy;
}

static void read_entries(struct stack_tables *tables, struct code *code,
                         const Trace__InternedData *data) {
    const struct resolver resolver = {tables, code};
    for (size_t i = 0; i < data->n_mappings; i++) {
        Trace__Mapping *copy = add(&resolver, &tables->mappings, data->mappings[i]->iid,
                                   resolve_mapping, &data->mappings[i]->base);
        if (!copy)
            continue;
        copy->path_string_ids =
            copy_bytes(tables, copy->path_string_ids, copy->n_path_string_ids * sizeof(uint64_t));
        copy->offsets_build_id.data =
            copy_bytes(tables, copy->offsets_build_id.data, copy->offsets_build_id.len);
    }
    for (size_t i = 0; i < data->n_frames; i++)
        add(&resolver, &tables->frames, data->frames[i]->iid, resolve_frame,
            &data->frames[i]->base);
    for (size_t i = 0; i < data->n_callstacks; i++) {
        Trace__Callstack *copy = add(&resolver, &tables->callstacks, data->callstacks[i]->iid,
                                     resolve_callstack, &data->callstacks[i]->base);
        if (copy)
            copy->frame_ids =
                copy_bytes(tables, copy->frame_ids, copy->n_frame_ids * sizeof(uint64_t));
    }
}

void stack_tables_read(struct stack_tables *tables, struct code *code,
                       const Trace__InternedData *data) {
    struct profile *profile = code->profile;
    interned_put_strings(&tables->function_names, profile, data->function_names,
                         data->n_function_names);
    interned_put_strings(&tables->mapping_paths, profile, data->mapping_paths,
                         data->n_mapping_paths);
    interned_put_strings(&tables->source_paths, profile, data->source_paths, data->n_source_paths);
    for (size_t i = 0; i < data->n_build_ids; i++)
        if (data->build_ids[i]->str.len <= LONGEST_BUILD_ID)
            interned_put(&tables->build_ids, data->build_ids[i]->iid,
                         code_build_id(code, data->build_ids[i]->str));
    read_entries(tables, code, data);
}

void stack_tables_read_dump(struct stack_tables *tables, struct code *code,
                            const Trace__ProfilePacket *dump) {
    Trace__InternedData data = TRACE__INTERNED_DATA__INIT;
    data.function_names = data.mapping_paths = data.build_ids = dump->strings;
    data.n_function_names = data.n_mapping_paths = data.n_build_ids = dump->n_strings;
    data.mappings = dump->mappings;
    data.n_mappings = dump->n_mappings;
    data.frames = dump->frames;
    data.n_frames = dump->n_frames;
    data.callstacks = dump->callstacks;
    data.n_callstacks = dump->n_callstacks;
    stack_tables_read(tables, code, &data);
}

bool stack_tables_find_waiting(struct stack_tables *tables, struct code *code, uint64_t iid,
                               callsite_id *callsite) {
    const struct resolver resolver = {tables, code, .is_needed = true};
    if (find(&resolver, &tables->callstacks, iid, resolve_callstack, callsite))
        return true;
    /* Otherwise each of its samples would walk the whole stack again. */
    interned_remove(&tables->callstacks.waiting, iid);
    return false;
}

void stack_tables_free(struct stack_tables *tables) {
    struct interned *all[] = {&tables->function_names,      &tables->build_ids,
                              &tables->mapping_paths,       &tables->source_paths,
                              &tables->mappings.resolved,   &tables->mappings.waiting,
                              &tables->frames.resolved,     &tables->frames.waiting,
                              &tables->callstacks.resolved, &tables->callstacks.waiting};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        interned_free(all[i]);
    vector_free(&tables->copies);
    arena_free(&tables->arena);
}
