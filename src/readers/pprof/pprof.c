/* pprof's profile.proto. Its tables may follow the samples that use them, so it is read whole. */
#include <inttypes.h>

#include "base/file.h"
#include "base/protobuf.h"
#include "base/wire.h"
#include "pprof.pb-c.h"
#include "readers/format.h"
#include "readers/pprof/pruning.h"
#include "symbols/binaries.h"

enum {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_LAST_TABLE = 6,
    FIELD_PERIOD_TYPE = 11,
    FIELD_COMMENTS = 13,
    FIELD_LAST = 15,
    SAMPLE_TAG = 2 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
    LONGEST_LABEL_BYTES = 256,
    MOST_SAMPLE_TYPES = 256,
    SAMPLES_BETWEEN_PAUSES = 8192,
};

#define LARGEST_FILE_BYTES INT32_MAX

/* What drop_frames makes of a location. */
enum cut {
    CUT_NONE,
    CUT_INSIDE, /* it lost an inlined call, and stacks end with it */
    CUT_BEFORE, /* stacks end with its caller */
};

struct place {
    frame_id frame; /* 0 until the location is used */
    enum cut cut;
};

struct pprof {
    struct profile *profile;
    struct binaries *binaries;
    const Pprof__Profile *message;
    vector_u32 strings;
    struct map mappings, functions, locations; /* by id: the index + 1 */
    VECTOR(struct place) places;               /* by location */
    struct pruning pruning;
    VECTOR(struct location) lines; /* of the location at hand, the outermost first */
    struct samples *samples;
    struct buffer labels;
    int64_t bad_references, bad_samples;
};

static string_id string_at(struct pprof *pprof, int64_t index) {
    if ((uint64_t)index >= pprof->strings.count) {
        pprof->bad_references += index != 0;
        return 0;
    }
    const ProtobufCBinaryData *text = &pprof->message->strings[index];
    if (!pprof->strings.items[index])
        pprof->strings.items[index] =
            pool_intern(&pprof->profile->strings, (const char *)text->data, text->len);
    return pprof->strings.items[index];
}

static const char *text_at(struct pprof *pprof, int64_t index) {
    return profile_text(pprof->profile, string_at(pprof, index));
}

static module_id module_for(struct pprof *pprof, const Pprof__Mapping *mapping) {
    struct profile *profile = pprof->profile;
    string_id path = string_at(pprof, mapping->path),
              build_id = string_at(pprof, mapping->build_id);
    if (!path && !build_id)
        return 0;
    module_id id = stacks_module(&profile->stacks, &profile->strings, path, build_id);
    profile->stacks.modules.items[id].addresses = ADDRESSES_FILE_OFFSET;
    return id;
}

/* Adds a line to those of the location at hand, and returns the cut so far. A location that is
 * dropped whole keeps its lines, for the stacks that start with it. */
static enum cut add_line(struct pprof *pprof, struct location line, bool is_linker_name,
                         enum cut cut) {
    if (cut == CUT_NONE &&
        pruning_drops(&pprof->pruning, profile_text(pprof->profile, line.name), is_linker_name))
        cut = pprof->lines.count ? CUT_INSIDE : CUT_BEFORE;
    if (cut != CUT_INSIDE)
        vector_push(&pprof->lines, line);
    return cut;
}

static enum cut add_given_lines(struct pprof *pprof, const Pprof__Location *location) {
    static const Pprof__Function unknown = PPROF__FUNCTION__INIT;
    enum cut cut = CUT_NONE;
    for (size_t i = location->n_lines; i--;) {
        const Pprof__Line *line = location->lines[i];
        uint32_t index = map_get(&pprof->functions, line->function_id);
        pprof->bad_references += !index && line->function_id;
        const Pprof__Function *function = index ? pprof->message->functions[index - 1] : &unknown;
        int64_t name = function->name ? function->name : function->linker_name;
        struct location given = {string_at(pprof, name), string_at(pprof, function->file),
                                 (uint32_t)line->number};
        cut = add_line(pprof, given, name == function->linker_name, cut);
    }
    return cut;
}

/* Bare addresses are otherwise named after loading, which is too late to prune by their names. */
static enum cut add_found_lines(struct pprof *pprof, const struct frame *frame) {
    struct profile *profile = pprof->profile;
    const struct module *module = &profile->stacks.modules.items[frame->module];
    struct binary_wanted wanted = {profile_text(profile, module->path),
                                   profile_text(profile, module->build_id)};
    struct binary *binary = binaries_find(pprof->binaries, &wanted, NULL);
    uint64_t address;
    code_places found = {0};
    if (binary && binary_address_of_offset(binary, frame->address, &address))
        binary_describe(binary, address, &found);
    enum cut cut = CUT_NONE;
    vector_each (place, &found) {
        struct location line = {profile_intern(profile, place->name),
                                profile_intern(profile, place->file), place->line};
        cut = add_line(pprof, line, true, cut);
    }
    vector_free(&found);
    return cut;
}

static struct place add_place(struct pprof *pprof, const Pprof__Location *location) {
    struct stacks *stacks = &pprof->profile->stacks;
    uint32_t index = map_get(&pprof->mappings, location->mapping_id);
    const Pprof__Mapping *mapping = index ? pprof->message->mappings[index - 1] : NULL;
    struct frame frame = {location->address, mapping ? module_for(pprof, mapping) : 0};
    if (mapping && location->address >= mapping->start)
        frame.address = location->address - mapping->start + mapping->file_offset;
    pprof->lines.count = 0;
    enum cut cut = !location->n_lines && frame.module && pprof->pruning.drop
                       ? add_found_lines(pprof, &frame)
                       : add_given_lines(pprof, location);
    if (pprof->lines.count)
        frame.given = pprof->lines.items[0];
    /* Locations with no address can differ in their inlined lines alone, so the id tells them
     * apart. A frame that has its lines is never looked up by address. */
    if (frame.given.name)
        frame.address = location->id;
    frame_id id = stacks_frame(stacks, &frame);
    if (frame.given.name)
        stacks_name_frame(stacks, id, pprof->lines.items, pprof->lines.count);
    return (struct place){id, cut};
}

static struct place place_for(struct pprof *pprof, uint64_t location_id) {
    uint32_t index = map_get(&pprof->locations, location_id);
    if (!index) {
        pprof->bad_references++;
        return (struct place){stacks_frame(&pprof->profile->stacks, &(struct frame){0})};
    }
    if (!pprof->places.items[index - 1].frame)
        pprof->places.items[index - 1] = add_place(pprof, pprof->message->locations[index - 1]);
    return pprof->places.items[index - 1];
}

/* As in pprof, a stack is cut only below a frame that stays, so a runtime's own roots are kept. */
static callsite_id callsite_for(struct pprof *pprof, const Pprof__Sample *sample) {
    callsite_id callsite = 0;
    bool may_cut = false;
    for (size_t i = sample->n_location_ids; i--;) {
        struct place place = place_for(pprof, sample->location_ids[i]);
        if (may_cut && place.cut == CUT_BEFORE)
            break;
        callsite = stacks_callsite(&pprof->profile->stacks, callsite, place.frame);
        if (may_cut && place.cut == CUT_INSIDE)
            break;
        may_cut |= place.cut == CUT_NONE;
    }
    return callsite;
}

static string_id labels_of(struct pprof *pprof, const Pprof__Sample *sample) {
    struct buffer *lines = &pprof->labels;
    lines->size = 0;
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        buffer_format(lines, "%s%.*s=", i ? "\n" : "", LONGEST_LABEL_BYTES,
                      text_at(pprof, label->key));
        if (label->text)
            buffer_format(lines, "%.*s", LONGEST_LABEL_BYTES, text_at(pprof, label->text));
        else
            buffer_format(lines, "%" PRId64, label->number);
    }
    return profile_intern(pprof->profile, buffer_text(lines));
}

static void add_sample(struct pprof *pprof, const Pprof__Sample *sample) {
    if (!sample || sample->n_values != pprof->samples->column_count) {
        pprof->bad_samples++;
        return;
    }
    samples_add(pprof->samples, (struct sample){.callsite = callsite_for(pprof, sample)},
                sample->values);
    if (sample->n_labels)
        samples_set_labels(pprof->samples, labels_of(pprof, sample));
}

static void add_metrics(struct pprof *pprof) {
    const Pprof__Profile *message = pprof->message;
    struct profile *profile = pprof->profile;
    pprof->samples = profile_add_samples(profile, SAMPLES_UNTIMED, message->n_sample_types);
    for (size_t i = 0; i < message->n_sample_types; i++) {
        const char *name = text_at(pprof, message->sample_types[i]->name),
                   *unit = text_at(pprof, message->sample_types[i]->unit);
        char *unique = *name && !profile_find_metric(profile, name)
                           ? memory_text(name)
                           : memory_format("%s-%zu", *name ? name : "value", i + 1);
        profile_add_metric(profile, (struct metric){unique, *unit ? unit : "count", METRIC_FLOW,
                                                    pprof->samples, (int)i});
        free(unique);
    }
    const char *wanted = text_at(pprof, message->default_sample_type);
    profile->default_metric =
        profile_find_metric(profile, wanted) ? wanted : vector_last(&profile->metrics).name;
    profile->stated_duration_ns = MAX(message->duration_ns, 0);
    if (message->n_comments)
        profile_set_fact(profile, "comment", text_at(pprof, message->comments[0]));
}

static void index_tables(struct pprof *pprof) {
    const Pprof__Profile *message = pprof->message;
    vector_extend(&pprof->strings, message->n_strings);
    vector_extend(&pprof->places, message->n_locations);
    map_reserve(&pprof->functions, message->n_functions);
    map_reserve(&pprof->locations, message->n_locations);
    for (uint32_t i = 0; i < message->n_mappings; i++)
        map_put(&pprof->mappings, message->mappings[i]->id, i + 1);
    for (uint32_t i = 0; i < message->n_functions; i++)
        map_put(&pprof->functions, message->functions[i]->id, i + 1);
    for (uint32_t i = 0; i < message->n_locations; i++)
        map_put(&pprof->locations, message->locations[i]->id, i + 1);
}

static void read_message(const struct read_context *context, const Pprof__Profile *message) {
    struct pprof pprof = {context->profile, context->binaries, message};
    index_tables(&pprof);
    add_metrics(&pprof);
    pprof.pruning = pruning_open(text_at(&pprof, message->drop_frames),
                                 text_at(&pprof, message->keep_frames), &pprof.profile->health);
    struct arena arena = {0};
    ProtobufCAllocator allocator = protobuf_allocator(&arena);
    for (size_t i = 0; i < message->n_samples; i++) {
        if (i && i % SAMPLES_BETWEEN_PAUSES == 0 &&
            !context->pause(context->owner, i, message->n_samples))
            break;
        add_sample(&pprof, pprof__sample__unpack(&allocator, message->samples[i].len,
                                                 message->samples[i].data));
        arena_reset(&arena);
    }
    health_add(&pprof.profile->health, "malformed-records", SEVERITY_LOSS, pprof.bad_samples,
               "These samples are damaged, or lack a value for some sample type, and were left "
               "out. Check the program that wrote the file.");
    health_add(&pprof.profile->health, "invalid-callstack", SEVERITY_WARNING, pprof.bad_references,
               "The file refers to locations, functions or texts that it does not hold; they show "
               "as unknown. Check the program that wrote it.");
    arena_free(&arena);
    vector_free(&pprof.strings);
    pruning_close(&pprof.pruning, &pprof.profile->health);
    vector_free(&pprof.places);
    vector_free(&pprof.lines);
    map_free(&pprof.mappings);
    map_free(&pprof.functions);
    map_free(&pprof.locations);
    buffer_free(&pprof.labels);
}

/* How many of the bytes are whole fields. */
static size_t whole_part(const uint8_t *bytes, size_t size) {
    struct wire wire = {bytes, bytes + size};
    size_t whole = 0;
    for (struct wire_field field; wire_read_field(&wire, &field);)
        whole = (size_t)(wire.at - bytes);
    return whole;
}

static bool read_bytes(const struct read_context *context, const uint8_t *bytes, size_t size,
                       struct error *error) {
    size_t whole = whole_part(bytes, size);
    struct arena arena = {0};
    ProtobufCAllocator allocator = protobuf_allocator(&arena);
    const Pprof__Profile *message = pprof__profile__unpack(&allocator, whole, bytes);
    bool is_read = false;
    if (!message)
        error_set(error, "it is a damaged pprof profile");
    else if (!message->n_sample_types || !message->n_strings)
        error_set(error,
                  "it is a pprof profile that is cut short before its sample types and names");
    else if (message->n_sample_types > MOST_SAMPLE_TYPES)
        error_set(error, "it has %zu sample types, and the limit is %d", message->n_sample_types,
                  MOST_SAMPLE_TYPES);
    else
        is_read = true;
    if (is_read) {
        read_message(context, message);
        health_add(&context->profile->health, "truncated", SEVERITY_LOSS, whole < size,
                   "The file ends inside a record, so samples or names may be missing. Copy it "
                   "again from its source.");
    }
    arena_free(&arena);
    return is_read;
}

static bool read_whole(const struct read_context *context, int fd, uint64_t size,
                       struct error *error) {
    if (size > LARGEST_FILE_BYTES)
        return error_set(error,
                         "it is a pprof profile of more than 2 GiB, which is the format's limit");
    struct buffer content = {0};
    bool is_read = file_read_start(fd, size, &content, error) &&
                   read_bytes(context, content.bytes, content.size, error);
    buffer_free(&content);
    return is_read;
}

static bool is_value_type(const struct wire_field *type) {
    struct wire wire = {type->bytes, type->bytes + type->value};
    for (struct wire_field field; wire.at < wire.end;)
        if (!wire_read_field(&wire, &field) || field.bytes || field.number > 2)
            return false;
    return true;
}

static bool fits_the_schema(const struct wire_field *field) {
    bool is_message = field->number <= FIELD_LAST_TABLE || field->number == FIELD_PERIOD_TYPE;
    if (field->number > FIELD_LAST ||
        (field->number != FIELD_COMMENTS && is_message != (field->bytes != NULL)))
        return false;
    return (field->number != FIELD_SAMPLE_TYPE && field->number != FIELD_PERIOD_TYPE) ||
           is_value_type(field);
}

/* There is no magic number. A Perfetto trace also starts with field 1, but has no other. */
static bool recognise(const uint8_t *head, size_t size, bool is_all) {
    enum {
        CONVINCING_FIELDS = 16
    };
    struct wire wire = {head, head + size};
    const uint8_t *rest = head;
    size_t types = 0, tables = 0;
    for (struct wire_field field; wire_read_field(&wire, &field); rest = wire.at) {
        if (!fits_the_schema(&field))
            return false;
        types += field.number == FIELD_SAMPLE_TYPE && field.value;
        tables += field.number != FIELD_SAMPLE_TYPE && field.number <= FIELD_LAST_TABLE;
    }
    /* A sample's tag says enough, when the sample itself is too long to see. */
    bool starts_sample = rest < wire.end && *rest == SAMPLE_TAG;
    return (types && (tables || starts_sample)) || tables >= CONVINCING_FIELDS;
}

const struct format pprof_format = {"pprof", recognise, .read_whole = read_whole};
