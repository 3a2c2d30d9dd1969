#include "export/perfetto_sequence.h"

#include <string.h>

#include "readers/perfetto/framing.h"

enum known_kind {
    KNOWN_NAME,
    KNOWN_SOURCE,
    KNOWN_MAPPING,
};

enum {
    MOST_ADDRESSES_IN_PACKET = 4096
};

/* The one mapping of all kernel frames. Others have their module's id, plus 2. */
#define KERNEL_MAPPING_IID 1

#define NEW_MESSAGE(arena, type, ...)                                                              \
    ((type *)memcpy(arena_allocate(arena, sizeof(type)), &(type)__VA_ARGS__, sizeof(type)))

static bool is_first_use(struct perfetto_sequence *sequence, enum known_kind kind, uint32_t id) {
    uint32_t *seen = map_insert(&sequence->known, map_pair(kind, id));
    bool is_first = !*seen;
    *seen = 1;
    return is_first;
}

static ProtobufCBinaryData text_bytes(const char *text) {
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static ProtobufCBinaryData hex_bytes(struct arena *arena, const char *hex) {
    ProtobufCBinaryData bytes = {strlen(hex) / 2, arena_allocate(arena, strlen(hex) / 2)};
    for (size_t i = 0; i < bytes.len; i++)
        bytes.data[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return bytes;
}

static void add_string(struct perfetto_sequence *sequence, interned_strings *table, uint64_t iid,
                       ProtobufCBinaryData bytes) {
    Trace__InternedString *entry =
        NEW_MESSAGE(&sequence->arena, Trace__InternedString, TRACE__INTERNED_STRING__INIT);
    SET_FIELD(entry, iid, iid);
    SET_FIELD(entry, str, bytes);
    vector_push(table, entry);
}

static uint64_t intern_text(struct perfetto_sequence *sequence, enum known_kind kind,
                            string_id text) {
    if (is_first_use(sequence, kind, text))
        add_string(sequence, kind == KNOWN_NAME ? &sequence->names : &sequence->sources, text,
                   text_bytes(profile_text(sequence->profile, text)));
    return text;
}

static bool has_virtual_addresses(const struct module *module) {
    return module->addresses == ADDRESSES_VIRTUAL || module->addresses == ADDRESSES_PERFETTO;
}

/* Other tools take rel_pc to be a virtual address. With any other, they must not find the file. */
static const char *build_id_to_write(const struct profile *profile, const struct module *module) {
    return has_virtual_addresses(module) ? profile_text(profile, module->build_id) : "";
}

static Trace__Mapping *add_mapping(struct perfetto_sequence *sequence, uint32_t iid,
                                   const char *path) {
    Trace__Mapping *mapping = NEW_MESSAGE(&sequence->arena, Trace__Mapping, TRACE__MAPPING__INIT);
    SET_FIELD(mapping, iid, iid);
    /* A reader puts a slash before each part, so one part can hold the whole path. */
    if (*path) {
        add_string(sequence, &sequence->paths, iid, text_bytes(path + (*path == '/')));
        mapping->path_string_ids = &mapping->iid;
        mapping->n_path_string_ids = 1;
    }
    vector_push(&sequence->mappings, mapping);
    return mapping;
}

static bool is_in_kernel(const struct stacks *stacks, const struct frame *frame) {
    return frame->flags & FRAME_KERNEL ||
           stacks->modules.items[frame->module].addresses == ADDRESSES_KERNEL;
}

static uint64_t intern_mapping(struct perfetto_sequence *sequence, const struct frame *frame) {
    const struct profile *profile = sequence->profile;
    uint32_t iid = is_in_kernel(&profile->stacks, frame) ? KERNEL_MAPPING_IID : frame->module + 2;
    if (!is_first_use(sequence, KNOWN_MAPPING, iid))
        return iid;
    if (iid == KERNEL_MAPPING_IID)
        return add_mapping(sequence, iid, "kernel")->iid;
    const struct module *module = &profile->stacks.modules.items[frame->module];
    Trace__Mapping *mapping = add_mapping(sequence, iid, profile_text(profile, module->path));
    const char *build_id = build_id_to_write(profile, module);
    if (*build_id) {
        add_string(sequence, &sequence->build_ids, iid, hex_bytes(&sequence->arena, build_id));
        SET_FIELD(mapping, build_id, iid);
    }
    if (module->addresses == ADDRESSES_FILE_OFFSET && module->build_id) {
        SET_FIELD(mapping, offsets_build_id,
                  hex_bytes(&sequence->arena, profile_text(profile, module->build_id)));
    } else if (module->addresses == ADDRESSES_PERFETTO) {
        SET_FIELD(mapping, load_bias, module->load_bias);
        SET_FIELD(mapping, start_offset, module->start_offset);
        SET_FIELD(mapping, exact_offset, module->exact_offset);
    } else if (module->addresses == ADDRESSES_VIRTUAL) {
        /* Symbolisers move every address when the file's load bias exceeds the stated one. These
         * addresses are final, so the stated one is beyond any file's. */
        SET_FIELD(mapping, load_bias, INT64_MAX);
    }
    return iid;
}

static void add_frame(struct perfetto_sequence *sequence, const struct frame *frame,
                      const struct location *location) {
    Trace__Frame *entry = NEW_MESSAGE(&sequence->arena, Trace__Frame, TRACE__FRAME__INIT);
    SET_FIELD(entry, iid, ++sequence->frame_count);
    SET_FIELD(entry, mapping_id, intern_mapping(sequence, frame));
    bool is_hidden = entry->mapping_id == KERNEL_MAPPING_IID &&
                     (location->name || sequence->hides_kernel_addresses);
    SET_FIELD(entry, rel_pc, is_hidden ? 0 : frame->address);
    if (frame->flags & FRAME_INTERPRETER)
        SET_FIELD(entry, is_interpreter, true);
    if (location->name)
        SET_FIELD(entry, function_name_id, intern_text(sequence, KNOWN_NAME, location->name));
    if (location->file) {
        SET_FIELD(entry, source_path_iid, intern_text(sequence, KNOWN_SOURCE, location->file));
        SET_FIELD(entry, line_number, location->line);
    }
    vector_push(&sequence->frames, entry);
}

/* Whether a packet can name this frame, and no other, by its module and address. */
static bool takes_symbols(const struct stacks *stacks, const struct frame *frame) {
    const struct module *module = &stacks->modules.items[frame->module];
    bool awaits_name =
        module->addresses == ADDRESSES_NONE && !frame->given.name && !frame->location_count;
    return (has_virtual_addresses(module) || awaits_name) && module->path &&
           !is_in_kernel(stacks, frame) && !frame->given.file && !(frame->flags & FRAME_INLINED);
}

static struct frame_iids intern_frame(struct perfetto_sequence *sequence, frame_id id) {
    vector_extend(&sequence->frame_iids, (size_t)id + 1);
    struct frame_iids *iids = &sequence->frame_iids.items[id];
    if (iids->count)
        return *iids;
    const struct stacks *stacks = &sequence->profile->stacks;
    const struct frame *frame = &stacks->frames.items[id];
    size_t count;
    const struct location *locations = stacks_locations(stacks, id, &count);
    struct location outermost = {.name = locations[0].name};
    if (takes_symbols(stacks, frame)) {
        locations = &outermost;
        count = 1;
        if (!map_get(&sequence->symbols->known, id)) {
            map_put(&sequence->symbols->known, id, 1);
            vector_push(&sequence->symbols->waiting, id);
        }
    }
    *iids = (struct frame_iids){sequence->frame_count + 1, (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        add_frame(sequence, frame, &locations[i]);
    return *iids;
}

uint64_t perfetto_sequence_intern(struct perfetto_sequence *sequence, callsite_id callsite) {
    const struct callsite *callsites = sequence->profile->stacks.callsites.items;
    /* Perfetto has no empty stack, so one frame with no name stands for it. */
    size_t depth = callsite ? 0 : intern_frame(sequence, 0).count;
    for (callsite_id id = callsite; id; id = callsites[id].parent)
        depth += intern_frame(sequence, callsites[id].frame).count;
    Trace__Callstack *entry =
        NEW_MESSAGE(&sequence->arena, Trace__Callstack, TRACE__CALLSTACK__INIT);
    SET_FIELD(entry, iid, ++sequence->callstack_count);
    entry->frame_ids = arena_allocate(&sequence->arena, depth * sizeof *entry->frame_ids);
    entry->n_frame_ids = depth;
    sequence->waiting_frame_ids += depth;
    for (callsite_id id = callsite; depth; id = callsites[id].parent) {
        struct frame_iids iids = sequence->frame_iids.items[callsites[id].frame];
        while (iids.count)
            entry->frame_ids[--depth] = iids.first + --iids.count;
    }
    vector_push(&sequence->callstacks, entry);
    return entry->iid;
}

void perfetto_sequence_append(struct perfetto_sequence *sequence, Trace__Packet *packet,
                              struct buffer *out) {
    SET_FIELD(packet, trusted_packet_sequence_id, sequence->id);
    SET_FIELD(packet, sequence_flags,
              sequence->has_started ? TRACE__SEQUENCE_FLAG__NEEDS_STATE
                                    : TRACE__SEQUENCE_FLAG__STATE_CLEARED);
    sequence->has_started = true;
    framing_append_packet(out, packet);
}

#define HAND_OVER(message, field, vector)                                                          \
    ((message).field = (vector).items, (message).n_##field = (vector).count, (vector).count = 0)

void perfetto_sequence_flush(struct perfetto_sequence *sequence, struct buffer *out) {
    if (!sequence->callstacks.count)
        return;
    Trace__InternedData data = TRACE__INTERNED_DATA__INIT;
    HAND_OVER(data, function_names, sequence->names);
    HAND_OVER(data, source_paths, sequence->sources);
    HAND_OVER(data, mapping_paths, sequence->paths);
    HAND_OVER(data, build_ids, sequence->build_ids);
    HAND_OVER(data, mappings, sequence->mappings);
    HAND_OVER(data, frames, sequence->frames);
    HAND_OVER(data, callstacks, sequence->callstacks);
    Trace__Packet packet = TRACE__PACKET__INIT;
    packet.interned_data = &data;
    perfetto_sequence_append(sequence, &packet, out);
    arena_reset(&sequence->arena);
    sequence->waiting_frame_ids = 0;
}

void perfetto_sequence_free(struct perfetto_sequence *sequence) {
    map_free(&sequence->known);
    vector_free(&sequence->frame_iids);
    arena_free(&sequence->arena);
    vector_free(&sequence->names);
    vector_free(&sequence->sources);
    vector_free(&sequence->paths);
    vector_free(&sequence->build_ids);
    vector_free(&sequence->mappings);
    vector_free(&sequence->frames);
    vector_free(&sequence->callstacks);
}

static Trace__ModuleSymbols__Address *describe_address(const struct profile *profile, frame_id id,
                                                       struct arena *arena) {
    Trace__ModuleSymbols__Address *address =
        NEW_MESSAGE(arena, Trace__ModuleSymbols__Address, TRACE__MODULE_SYMBOLS__ADDRESS__INIT);
    SET_FIELD(address, address, profile->stacks.frames.items[id].address);
    const struct location *locations = stacks_locations(&profile->stacks, id, &address->n_lines);
    address->lines = arena_allocate(arena, address->n_lines * sizeof *address->lines);
    for (size_t i = 0; i < address->n_lines; i++) {
        Trace__Line *line = NEW_MESSAGE(arena, Trace__Line, TRACE__LINE__INIT);
        line->function_name = (char *)profile_text(profile, locations[i].name);
        if (locations[i].file) {
            line->source_file_name = (char *)profile_text(profile, locations[i].file);
            SET_FIELD(line, line_number, locations[i].line);
        }
        address->lines[address->n_lines - 1 - i] = line;
    }
    return address;
}

/* Writes the leading frames that are in one module, and returns their number. */
static size_t write_module(const struct profile *profile, const frame_id *ids, size_t count,
                           struct buffer *out) {
    const struct frame *frames = profile->stacks.frames.items;
    module_id owner = frames[ids[0]].module;
    const struct module *module = &profile->stacks.modules.items[owner];
    struct arena arena = {0};
    VECTOR(Trace__ModuleSymbols__Address *) addresses = {0};
    for (size_t i = 0; i < MIN(count, MOST_ADDRESSES_IN_PACKET) && frames[ids[i]].module == owner;
         i++)
        vector_push(&addresses, describe_address(profile, ids[i], &arena));
    Trace__ModuleSymbols symbols = TRACE__MODULE_SYMBOLS__INIT;
    const char *path = profile_text(profile, module->path);
    symbols.path = memory_format("/%s", path + (*path == '/'));
    SET_FIELD(&symbols, build_id, hex_bytes(&arena, build_id_to_write(profile, module)));
    HAND_OVER(symbols, address_symbols, addresses);
    Trace__Packet packet = TRACE__PACKET__INIT;
    packet.module_symbols = &symbols;
    framing_append_packet(out, &packet);
    free(symbols.path);
    vector_free(&addresses);
    arena_free(&arena);
    return symbols.n_address_symbols;
}

static int compare_modules(const void *a, const void *b, void *context) {
    const struct frame *frames = context;
    const struct frame *left = &frames[*(const frame_id *)a],
                       *right = &frames[*(const frame_id *)b];
    return left->module != right->module ? COMPARE(left->module, right->module)
                                         : COMPARE(left->address, right->address);
}

void perfetto_symbols_write(struct perfetto_symbols *symbols, const struct profile *profile,
                            struct buffer *out) {
    struct frame *frames = profile->stacks.frames.items;
    size_t kept =
        symbols->names_version == profile->stacks.names_version ? symbols->checked_count : 0;
    vector_u32 named = {0};
    for (size_t i = kept; i < symbols->waiting.count; i++) {
        frame_id id = symbols->waiting.items[i];
        if (frames[id].location_count)
            vector_push(&named, id);
        else
            symbols->waiting.items[kept++] = id;
    }
    symbols->checked_count = symbols->waiting.count = kept;
    symbols->names_version = profile->stacks.names_version;
    if (named.count)
        qsort_r(named.items, named.count, sizeof *named.items, compare_modules, frames);
    for (size_t done = 0; done < named.count;)
        done += write_module(profile, named.items + done, named.count - done, out);
    vector_free(&named);
}

void perfetto_symbols_free(struct perfetto_symbols *symbols) {
    map_free(&symbols->known);
    vector_free(&symbols->waiting);
}
