/* pprof's profile.proto. Its tables may follow the samples that use them, so it is read whole. */
#include <inttypes.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/protobuf.h"
#include "pprof.pb-c.h"
#include "readers/format.h"
#include "readers/perfetto/wire.h"

enum {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_LAST_TABLE = 6,
    FIELD_PERIOD_TYPE = 11,
    FIELD_COMMENTS = 13,
    FIELD_LAST = 15,
    LONGEST_LABEL_BYTES = 256,
    MOST_SAMPLE_TYPES = 256,
    SAMPLES_BETWEEN_PAUSES = 8192,
};

#define LARGEST_FILE_BYTES INT32_MAX

struct pprof {
    struct profile *profile;
    const Pprof__Profile *message;
    vector_u32 strings;
    struct map mappings, functions, locations; /* by id: the index + 1 */
    vector_u32 frames;                         /* by location; 0 until it is used */
    VECTOR(struct location) lines;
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

static struct location location_of(struct pprof *pprof, const Pprof__Line *line) {
    uint32_t index = map_get(&pprof->functions, line->function_id);
    pprof->bad_references += !index && line->function_id;
    if (!index)
        return (struct location){0};
    const Pprof__Function *function = pprof->message->functions[index - 1];
    return (struct location){
        string_at(pprof, function->name ? function->name : function->linker_name),
        string_at(pprof, function->file), (uint32_t)line->number};
}

static frame_id add_frame(struct pprof *pprof, const Pprof__Location *location) {
    struct stacks *stacks = &pprof->profile->stacks;
    uint32_t index = map_get(&pprof->mappings, location->mapping_id);
    const Pprof__Mapping *mapping = index ? pprof->message->mappings[index - 1] : NULL;
    struct frame frame = {location->address, mapping ? module_for(pprof, mapping) : 0};
    if (mapping && location->address >= mapping->start)
        frame.address = location->address - mapping->start + mapping->file_offset;
    pprof->lines.count = 0;
    for (size_t i = location->n_lines; i--;)
        vector_push(&pprof->lines, location_of(pprof, location->lines[i]));
    if (!pprof->lines.count)
        return stacks_frame(stacks, &frame);
    /* Locations with no address can differ in their inlined lines alone, so the id tells them
     * apart. A frame that has its lines is never looked up by address. */
    frame.address = pprof->lines.items[0].name ? location->id : frame.address;
    frame.given = pprof->lines.items[0];
    frame_id id = stacks_frame(stacks, &frame);
    if (frame.given.name)
        stacks_name_frame(stacks, id, pprof->lines.items, pprof->lines.count);
    return id;
}

static frame_id frame_for(struct pprof *pprof, uint64_t location_id) {
    uint32_t index = map_get(&pprof->locations, location_id);
    if (!index) {
        pprof->bad_references++;
        return stacks_frame(&pprof->profile->stacks, &(struct frame){0});
    }
    if (!pprof->frames.items[index - 1])
        pprof->frames.items[index - 1] = add_frame(pprof, pprof->message->locations[index - 1]);
    return pprof->frames.items[index - 1];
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
    callsite_id callsite = 0;
    for (size_t i = sample->n_location_ids; i--;)
        callsite = stacks_callsite(&pprof->profile->stacks, callsite,
                                   frame_for(pprof, sample->location_ids[i]));
    samples_add(pprof->samples, (struct sample){.callsite = callsite}, sample->values);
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
    vector_extend(&pprof->frames, message->n_locations);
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
    struct pprof pprof = {context->profile, message};
    index_tables(&pprof);
    add_metrics(&pprof);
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
    vector_free(&pprof.frames);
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
    for (struct wire_field field; wire.at < wire.end && wire_read_field(&wire, &field);)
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
    size_t types = 0, tables = 0;
    for (struct wire_field field; wire.at < wire.end && wire_read_field(&wire, &field);) {
        if (!fits_the_schema(&field))
            return false;
        types += field.number == FIELD_SAMPLE_TYPE && field.value;
        tables += field.number != FIELD_SAMPLE_TYPE && field.number <= FIELD_LAST_TABLE;
    }
    /* A sample's tag and size say enough, when the sample itself is too long to see. */
    bool starts_sample = whole_part(head, size) < size && head[whole_part(head, size)] == 0x12;
    return (types && (tables || starts_sample)) || tables >= CONVINCING_FIELDS;
}

const struct format pprof_format = {"pprof", recognise, .read_whole = read_whole};
