#include "readers/perfetto/code.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum {
    SHORTEST_HEX_BUILD_ID = 32,
    LONGEST_JAVA_WORD = 1024,
    USUAL_NEW_FRAMES = 6,
};

/* An address in a module. Frames that differ only in the name they came with share one. */
struct place {
    uint64_t address;
    module_id module;
    frame_id first_frame;
    uint32_t first_location, location_count;
};

void code_free(struct code *code) {
    vector_free(&code->places);
    map_free(&code->place_indexes);
    vector_free(&code->next_at_place);
    vector_free(&code->locations);
    vector_free(&code->stack);
    map_free(&code->callsites_by_hash);
    map_free(&code->broken_callsites);
}

string_id code_build_id(struct code *code, ProtobufCBinaryData bytes) {
    struct buffer text = {0};
    while (text.size < bytes.len && isxdigit(bytes.data[text.size]))
        buffer_append_byte(&text, (uint8_t)tolower(bytes.data[text.size]));
    if (text.size < bytes.len || bytes.len < SHORTEST_HEX_BUILD_ID) {
        text.size = 0;
        text_append_hex(&text, bytes.data, bytes.len);
    }
    string_id id = profile_intern(code->profile, buffer_text(&text));
    buffer_free(&text);
    return id;
}

static bool is_kernel(const char *path) {
    return strcmp(path, "/kernel") == 0 || text_starts_with(path, "/[kernel.kallsyms]");
}

/* Code that runs from these has no ELF file. */
static bool is_bytecode(const char *path, string_id build_id) {
    return text_ends_with(path, ".jar") || text_ends_with(path, "dex") ||
           (text_ends_with(path, ".apk") && !build_id) || strstr(path, "jit-cache") ||
           strstr(path, "jit-zygote") || strstr(path, "dalvik-") || strstr(path, "JIT app cache");
}

static bool holds_java(const char *path, string_id build_id) {
    return is_bytecode(path, build_id) || text_ends_with(path, ".oat");
}

/* Producers split paths at their slashes, and disagree about the first one. */
static module_id find_module(struct code *code, const char *path, string_id build_id) {
    char *rooted = memory_format("/%s", path + strspn(path, "/"));
    string_id path_id = rooted[1] ? profile_intern(code->profile, rooted) : 0;
    free(rooted);
    return stacks_module(&code->profile->stacks, &code->profile->strings, path_id, build_id);
}

module_id code_module(struct code *code, const char *path, string_id build_id,
                      const Trace__Mapping *mapping) {
    module_id id = find_module(code, path, build_id);
    struct module *module = &code->profile->stacks.modules.items[id];
    path = profile_text(code->profile, module->path);
    bool is_elf =
        text_ends_with(path, ".odex") ||
        !(is_kernel(path) || is_bytecode(path, build_id) || text_ends_with(path, "[JIT]"));
    if (module->addresses == ADDRESSES_NONE && is_elf && (*path || build_id)) {
        module->addresses =
            mapping->has_offsets_build_id ? ADDRESSES_FILE_OFFSET : ADDRESSES_PERFETTO;
        module->load_bias = mapping->load_bias;
        module->start_offset = mapping->start_offset;
        module->exact_offset = mapping->exact_offset;
    }
    return id;
}

static struct place *find_place(struct code *code, module_id module, uint64_t address) {
    /* Places whose keys collide take the following ones. */
    for (uint64_t key = map_hash(address) + map_pair(module, 0);; key++) {
        uint32_t *index = map_insert(&code->place_indexes, key);
        if (!*index) {
            vector_push(&code->places, (struct place){address, module});
            *index = (uint32_t)code->places.count;
        }
        struct place *place = &code->places.items[*index - 1];
        if (place->address == address && place->module == module)
            return place;
    }
}

static void name_frame(struct code *code, frame_id frame, const struct place *place) {
    if (place->location_count)
        stacks_name_frame(&code->profile->stacks, frame,
                          &code->locations.items[place->first_location], place->location_count);
}

static uint32_t flags_of(const struct profile *profile, module_id id, string_id name_id) {
    const struct module *module = &profile->stacks.modules.items[id];
    const char *path = profile_text(profile, module->path);
    const char *name = profile_text(profile, name_id);
    if (is_kernel(path))
        return FRAME_KERNEL;
    bool is_method =
        memchr(name, '.', strnlen(name, LONGEST_JAVA_WORD)) && !text_starts_with(name, "_Z");
    return is_method && (!*path || holds_java(path, module->build_id)) ? FRAME_JAVA : 0;
}

frame_id code_frame(struct code *code, struct frame frame) {
    struct stacks *stacks = &code->profile->stacks;
    size_t known_count = stacks->frames.count;
    frame.flags |= flags_of(code->profile, frame.module, frame.given.name);
    frame_id id = stacks_frame(stacks, &frame);
    if (id < known_count || !frame.module)
        return id;
    struct place *place = find_place(code, frame.module, frame.address);
    vector_extend(&code->next_at_place, (size_t)id + 1);
    code->next_at_place.items[id] = place->first_frame;
    place->first_frame = id;
    name_frame(code, id, place);
    return id;
}

struct location code_location(struct code *code, const Trace__Line *line) {
    return (struct location){profile_intern(code->profile, line->function_name),
                             profile_intern(code->profile, line->source_file_name),
                             line->line_number};
}

/* Perfetto's unwinder puts such a frame at the root of a stack that it could not finish. */
static bool is_error_frame(const struct profile *profile, frame_id frame) {
    return text_starts_with(profile_text(profile, profile->stacks.frames.items[frame].given.name),
                            "ERROR ");
}

/* Walking down from the root misses the cache at each frame. Most of a stack is known already, so
 * this looks up from the leaf for the longest known part, by its 64-bit hash. Every stack of a
 * trace comes through here, so the rest is new. */
callsite_id code_end_stack(struct code *code) {
    struct stacks *stacks = &code->profile->stacks;
    const struct stack_prefix *stack = code->stack.items;
    struct map *by_hash = &code->callsites_by_hash;
    size_t depth = code->stack.count;
    for (size_t i = depth - MIN(depth, USUAL_NEW_FRAMES); i < depth && by_hash->count; i++)
        __builtin_prefetch(&by_hash->slots[map_hash(stack[i].hash) & (by_hash->capacity - 1)]);
    callsite_id callsite = 0;
    while (depth && !(callsite = map_get(by_hash, stack[depth - 1].hash)))
        depth--;
    for (; depth < code->stack.count; depth++) {
        callsite = stacks_add_callsite(stacks, callsite, stack[depth].frame);
        map_put(by_hash, stack[depth].hash, callsite);
    }
    if (callsite && is_error_frame(code->profile, stack[0].frame))
        map_put(&code->broken_callsites, callsite, true);
    return callsite;
}

callsite_id code_placeholder(struct code *code, const char *name) {
    struct location given = {profile_intern(code->profile, name)};
    code_begin_stack(code);
    code_push_frame(code, code_frame(code, (struct frame){.given = given}));
    return code_end_stack(code);
}

static bool names_a_function(const Trace__ModuleSymbols__Address *address) {
    for (size_t i = 0; i < address->n_lines; i++)
        if (address->lines[i]->function_name && *address->lines[i]->function_name)
            return true;
    return false;
}

void code_read_symbols(struct code *code, const Trace__ModuleSymbols *symbols) {
    module_id module = find_module(code, symbols->path ? symbols->path : "",
                                   code_build_id(code, symbols->build_id));
    for (size_t i = 0; i < symbols->n_address_symbols; i++) {
        const Trace__ModuleSymbols__Address *address = symbols->address_symbols[i];
        if (!names_a_function(address))
            continue;
        struct place *place = find_place(code, module, address->address);
        place->first_location = (uint32_t)code->locations.count;
        place->location_count = (uint32_t)address->n_lines;
        for (size_t line = address->n_lines; line-- > 0;)
            vector_push(&code->locations, code_location(code, address->lines[line]));
        for (frame_id frame = place->first_frame; frame; frame = code->next_at_place.items[frame])
            name_frame(code, frame, place);
    }
}
