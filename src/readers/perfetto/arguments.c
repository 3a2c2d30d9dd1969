#include "readers/perfetto/arguments.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/protobuf.h"
#include "readers/perfetto/interned.h"

enum {
    DEEPEST_MEMBER = 16,
    /* Of a key or a value. An interned one is copied for every event that refers to it. */
    LONGEST_TEXT = 4 << 10,
    LONGEST_LINES = 64 << 10, /* of one event */
};

#define CUT_SHORT "[more]"

struct writer {
    struct buffer *lines;
    const struct profile *profile;
    const struct sequence *sequence;
    struct buffer key;
    struct arena arena;
    int depth;
};

static void append_on_line(struct buffer *lines, const char *text, const char *breaks) {
    size_t start = lines->size, length = strnlen(text, LONGEST_TEXT);
    buffer_append(lines, text, length);
    for (char *at = buffer_text(lines) + start; (at = strpbrk(at, breaks));)
        *at = ' ';
    if (text[length])
        buffer_append_text(lines, CUT_SHORT);
}

void arguments_add_text(struct buffer *lines, const char *key, const char *value) {
    if (lines->size >= LONGEST_LINES)
        return;
    if (lines->size)
        buffer_append_byte(lines, '\n');
    append_on_line(lines, key, "\n=");
    buffer_append_byte(lines, '=');
    append_on_line(lines, value, "\n");
    if (lines->size >= LONGEST_LINES) {
        lines->size = LONGEST_LINES;
        buffer_append_text(lines, CUT_SHORT);
    }
}

static const char *find_text(const struct profile *profile, const struct sequence *sequence,
                             enum sequence_table table, uint64_t iid) {
    string_id text;
    return interned_find_optional(&sequence->tables[table], iid, &text)
               ? profile_text(profile, text)
               : "[unknown]";
}

const char *arguments_annotation_name(const struct profile *profile,
                                      const struct sequence *sequence,
                                      const Trace__Annotation *annotation) {
    return annotation->name
               ? annotation->name
               : find_text(profile, sequence, TABLE_ANNOTATION_NAMES, annotation->name_iid);
}

static void add_value(struct writer *writer, const char *value) {
    arguments_add_text(writer->lines, buffer_text(&writer->key), value);
}

PRINTF_LIKE(2) static void add_number(struct writer *writer, const char *format, ...) {
    char text[32];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    add_value(writer, text);
}

struct member {
    const ProtobufCMessageDescriptor *type;
    ProtobufCBinaryData bytes;
    enum {
        MEMBER_ITSELF,
        MEMBER_NAMED,
        MEMBER_NUMBERED
    } kind;
    const char *name; /* NULL when an annotation brings its own */
    size_t index;
};

static void add_member(struct writer *writer, struct member member);

static void add_nested(struct writer *writer, const Trace__NestedValue *value) {
    const ProtobufCMessageDescriptor *type = &trace__nested_value__descriptor;
    if (value->value_case == TRACE__NESTED_VALUE__VALUE_INT_VALUE)
        add_number(writer, "%" PRId64, value->int_value);
    else if (value->value_case == TRACE__NESTED_VALUE__VALUE_DOUBLE_VALUE)
        add_number(writer, "%.15g", value->double_value);
    else if (value->value_case == TRACE__NESTED_VALUE__VALUE_BOOL_VALUE)
        add_value(writer, value->bool_value ? "true" : "false");
    else if (value->value_case == TRACE__NESTED_VALUE__VALUE_STRING_VALUE)
        add_value(writer, value->string_value);
    for (size_t i = 0; i < MIN(value->n_dict_keys, value->n_dict_values); i++)
        add_member(writer,
                   (struct member){type, value->dict_values[i], MEMBER_NAMED, value->dict_keys[i]});
    for (size_t i = 0; i < value->n_array_values; i++)
        add_member(writer,
                   (struct member){type, value->array_values[i], MEMBER_NUMBERED, .index = i});
}

static void add_annotation(struct writer *writer, const Trace__Annotation *annotation) {
    switch (annotation->value_case) {
    case TRACE__ANNOTATION__VALUE_BOOL_VALUE:
        add_value(writer, annotation->bool_value ? "true" : "false");
        break;
    case TRACE__ANNOTATION__VALUE_UINT_VALUE:
        add_number(writer, "%" PRIu64, annotation->uint_value);
        break;
    case TRACE__ANNOTATION__VALUE_INT_VALUE:
        add_number(writer, "%" PRId64, annotation->int_value);
        break;
    case TRACE__ANNOTATION__VALUE_DOUBLE_VALUE:
        add_number(writer, "%.15g", annotation->double_value);
        break;
    case TRACE__ANNOTATION__VALUE_POINTER_VALUE:
        add_number(writer, "0x%" PRIx64, annotation->pointer_value);
        break;
    case TRACE__ANNOTATION__VALUE_STRING_VALUE:
        add_value(writer, annotation->string_value);
        break;
    case TRACE__ANNOTATION__VALUE_JSON_VALUE:
        add_value(writer, annotation->json_value);
        break;
    case TRACE__ANNOTATION__VALUE_STRING_VALUE_IID:
        add_value(writer, find_text(writer->profile, writer->sequence, TABLE_ANNOTATION_VALUES,
                                    annotation->string_value_iid));
        break;
    case TRACE__ANNOTATION__VALUE_NESTED_VALUE:
        add_member(writer,
                   (struct member){&trace__nested_value__descriptor, annotation->nested_value});
        break;
    default:
        break;
    }
    const ProtobufCMessageDescriptor *type = &trace__annotation__descriptor;
    for (size_t i = 0; i < annotation->n_dict_entries; i++)
        add_member(writer, (struct member){type, annotation->dict_entries[i], MEMBER_NAMED});
    for (size_t i = 0; i < annotation->n_array_values; i++)
        add_member(writer,
                   (struct member){type, annotation->array_values[i], MEMBER_NUMBERED, .index = i});
}

static void add_member(struct writer *writer, struct member member) {
    if (writer->lines->size >= LONGEST_LINES)
        return;
    ProtobufCAllocator allocator = protobuf_allocator(&writer->arena);
    const void *message = writer->depth < DEEPEST_MEMBER
                              ? protobuf_c_message_unpack(member.type, &allocator, member.bytes.len,
                                                          member.bytes.data)
                              : NULL;
    if (!message) {
        add_value(writer, CUT_SHORT);
        return;
    }
    size_t key_size = writer->key.size;
    if (member.kind == MEMBER_NUMBERED)
        buffer_format(&writer->key, "[%zu]", member.index);
    else if (member.kind == MEMBER_NAMED)
        buffer_format(&writer->key, ".%.256s",
                      member.name
                          ? member.name
                          : arguments_annotation_name(writer->profile, writer->sequence, message));
    writer->depth++;
    if (member.type == &trace__annotation__descriptor)
        add_annotation(writer, message);
    else
        add_nested(writer, message);
    writer->depth--;
    writer->key.size = key_size;
}

void arguments_add_annotation(struct buffer *lines, const struct profile *profile,
                              const struct sequence *sequence,
                              const Trace__Annotation *annotation) {
    if (lines->size >= LONGEST_LINES)
        return;
    struct writer writer = {lines, profile, sequence};
    buffer_append_text(&writer.key, arguments_annotation_name(profile, sequence, annotation));
    add_annotation(&writer, annotation);
    buffer_free(&writer.key);
    arena_free(&writer.arena);
}
