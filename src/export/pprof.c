/* A gzipped pprof profile, with a sample type for each metric. A difference gives signed changes.
 */
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "analysis/prefixes.h"
#include "analysis/scope.h"
#include "base/protobuf.h"
#include "base/text.h"
#include "base/units.h"
#include "export/tree_set.h"
#include "pprof.pb-c.h"

enum {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_SAMPLE,
    FIELD_MAPPING,
    FIELD_LOCATION,
    FIELD_FUNCTION,
    FLUSH_BYTES = 256 << 10
};

/* A message's repeated fields may come in any order, so it is written a field at a time. */
struct writer {
    gzFile file;
    struct buffer bytes;
    struct pool strings;
    struct map mappings; /* the modules that are written; a mapping's id is its name's */
    /* Of one sample. */
    VECTOR(uint64_t) locations;
    VECTOR(Pprof__Label *) labels;
    struct arena arena;
};

static void flush(struct writer *writer) {
    gzfwrite(writer->bytes.bytes, 1, writer->bytes.size, writer->file);
    writer->bytes.size = 0;
}

static void put(struct writer *writer, uint32_t field, const ProtobufCMessage *message) {
    protobuf_append_field(&writer->bytes, field, message);
    if (writer->bytes.size > FLUSH_BYTES)
        flush(writer);
}

static string_id string_for(struct writer *writer, const char *text) {
    struct buffer valid = {0};
    text_append_valid_utf8(&valid, text);
    string_id id = pool_intern_text(&writer->strings, buffer_text(&valid));
    buffer_free(&valid);
    return id;
}

static uint64_t put_mapping(struct writer *writer, const char *module) {
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = string_for(writer, module);
    mapping.path = (int64_t)mapping.id;
    mapping.has_functions = true;
    if (mapping.id && !map_get(&writer->mappings, mapping.id)) {
        map_put(&writer->mappings, mapping.id, 1);
        put(writer, FIELD_MAPPING, &mapping.base);
    }
    return mapping.id;
}

/* pprof titles a profile with its first mapping, which should be the program. */
static void put_main_mapping(struct writer *writer, const struct tree *tree) {
    const char *program = "";
    int64_t heaviest = 0;
    for (node_id id = 1; id < tree->nodes.count; id++) {
        const char *module = tree_function(tree, id)->module;
        if (tree->nodes.items[id].size > heaviest && *module && *module != '[' &&
            !strstr(module, ".so")) {
            heaviest = tree->nodes.items[id].size;
            program = module;
        }
    }
    put_mapping(writer, program);
}

/* A function is its own location, under the same id. */
static void put_function(struct writer *writer, function_id id, const struct function *function) {
    Pprof__Function entry = PPROF__FUNCTION__INIT;
    entry.id = id;
    entry.name = string_for(writer, function->name);
    entry.file = string_for(writer, function->file);
    put(writer, FIELD_FUNCTION, &entry.base);
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = id;
    line.number = function->whole != id ? function->line : 0;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    location.mapping_id = put_mapping(writer, function->module);
    location.n_lines = 1;
    location.lines = (Pprof__Line *[]){&line};
    put(writer, FIELD_LOCATION, &location.base);
}

/* A value that is a whole number, as it would be printed, is written as one. */
static Pprof__Label *make_label(struct writer *writer, const char *line) {
    Pprof__Label *label = arena_allocate(&writer->arena, sizeof *label);
    pprof__label__init(label);
    char *value = arena_text(&writer->arena, line, text_line_length(line));
    label->key = string_for(writer, strsep(&value, "="));
    const char *digits = value ? value + (*value == '-') : "";
    bool is_plain = *digits >= '1' && *digits <= '9' && !digits[strspn(digits, "0123456789")];
    if (!is_plain || !units_parse_integer(value, INT64_MIN, INT64_MAX, &label->number, NULL))
        label->text = string_for(writer, value ? value : "");
    return label;
}

static void put_sample(struct writer *writer, Pprof__Sample *sample, const struct prefixes *stacks,
                       prefix_id leaf, const struct function *functions) {
    writer->locations.count = writer->labels.count = 0;
    for (prefix_id frame = leaf; frame; frame = stacks->entries.items[frame].parent) {
        function_id function = prefixes_function(stacks, frame);
        if (!(functions[function].flags & FUNCTION_LABELS)) {
            vector_push(&writer->locations, function);
            continue;
        }
        text_each_line (line, functions[function].name)
            if (text_line_length(line))
                vector_push(&writer->labels, make_label(writer, line));
    }
    sample->n_location_ids = writer->locations.count;
    sample->location_ids = writer->locations.items;
    sample->n_labels = writer->labels.count;
    sample->labels = writer->labels.items;
    put(writer, FIELD_SAMPLE, &sample->base);
    arena_reset(&writer->arena);
}

/* Puts the self weights of all the trees on one set of stacks, as a row of `values` for each. */
static void join(const tree_set *trees, struct prefixes *stacks, vector_i64 *values) {
    for (size_t column = 0; column < trees->count; column++) {
        const struct tree *tree = trees->items[column];
        prefix_id *places = memory_zeroed(tree->nodes.count, sizeof *places);
        for (node_id id = 1; id < tree->nodes.count; id++) {
            const struct node *node = &tree->nodes.items[id];
            places[id] = prefixes_intern(stacks, places[node->parent], node->function);
            vector_extend(values, prefixes_count(stacks) * trees->count);
            values->items[places[id] * trees->count + column] =
                wrapping_subtract(node->self, tree_before(tree, id).self);
        }
        free(places);
    }
}

static void put_samples(struct writer *writer, const tree_set *trees) {
    struct prefixes stacks = {0};
    vector_i64 values = {0};
    join(trees, &stacks, &values);
    const struct tree *newest = vector_last(trees);
    bool *is_written = memory_zeroed(newest->functions.count, sizeof(bool));

    for (prefix_id id = 1; id < prefixes_count(&stacks); id++) {
        function_id function = prefixes_function(&stacks, id);
        if (!is_written[function] && !(newest->functions.items[function].flags & FUNCTION_LABELS))
            put_function(writer, function, &newest->functions.items[function]);
        is_written[function] = true;
        Pprof__Sample sample = PPROF__SAMPLE__INIT;
        sample.values = values.items + id * trees->count;
        for (size_t column = 0; column < trees->count; column++)
            sample.n_values = sample.values[column] ? trees->count : sample.n_values;
        if (sample.n_values)
            put_sample(writer, &sample, &stacks, id, newest->functions.items);
    }
    vector_free(&values);
    prefixes_free(&stacks);
    free(is_written);
}

static void put_profile(struct writer *writer, const struct export_request *request,
                        const tree_set *trees) {
    vector_each (tree, trees) {
        Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
        type.name = string_for(writer, (*tree)->metric);
        type.unit =
            string_for(writer, strcmp((*tree)->unit, "ns") == 0 ? "nanoseconds" : (*tree)->unit);
        put(writer, FIELD_SAMPLE_TYPE, &type.base);
    }
    put_main_mapping(writer, trees->items[0]);
    put_samples(writer, trees);
    Pprof__Profile rest = PPROF__PROFILE__INIT;
    rest.default_sample_type = string_for(writer, trees->items[0]->metric);
    rest.duration_ns = MAX(
        scope_duration_ns(analysis_profile(session_analysis(request->session)), request->query), 0);
    rest.n_strings = pool_id_limit(&writer->strings);
    rest.strings = memory_zeroed(rest.n_strings, sizeof *rest.strings);
    for (string_id id = 0; id < rest.n_strings; id++) {
        const char *text = pool_text(&writer->strings, id);
        rest.strings[id] = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    }
    protobuf_append(&writer->bytes, &rest.base);
    free(rest.strings);
    flush(writer);
}

static bool write_pprof(const struct export_request *request, FILE *out, struct error *error) {
    tree_set trees = {0};
    struct query query = *request->query;
    query.splits_labels = true;
    if (!tree_set_run(&(struct export_request){request->session, &query}, !query.metric, &trees,
                      error))
        return false;
    struct writer writer = {memory_check(gzdopen(dup(fileno(out)), "wb1"))};
    put_profile(&writer, request, &trees);
    int state;
    gzerror(writer.file, &state);
    bool is_written = (gzclose(writer.file) == Z_OK && state == Z_OK) ||
                      error_from_errno(error, "cannot write the profile");
    buffer_free(&writer.bytes);
    pool_free(&writer.strings);
    map_free(&writer.mappings);
    vector_free(&writer.locations);
    vector_free(&writer.labels);
    arena_free(&writer.arena);
    tree_set_free(&trees);
    return is_written;
}

const struct exporter pprof_exporter = {
    "pprof", ".pprof", "pprof, for go tool pprof, Pyroscope and Parca", true, write_pprof};
