#include "capture/android/config_text.h"

#include <inttypes.h>
#include <string.h>

static void print_fields(struct buffer *out, const ProtobufCMessage *message, int indent);

/* Perfetto's parser takes octal escapes of three digits, and any other byte as it is. */
static void print_string(struct buffer *out, const char *text) {
    buffer_append_byte(out, '"');
    for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
        if (*next == '"' || *next == '\\')
            buffer_format(out, "\\%c", *next);
        else
            buffer_format(out, *next < ' ' || *next > '~' ? "\\%03o" : "%c", *next);
    }
    buffer_append_byte(out, '"');
}

static void print_scalar(struct buffer *out, const ProtobufCFieldDescriptor *field,
                         const void *value) {
    const ProtobufCEnumValue *named =
        field->type == PROTOBUF_C_TYPE_ENUM
            ? protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int *)value)
            : NULL;
    if (named)
        buffer_append_text(out, named->name);
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        print_string(out, *(char *const *)value);
    else if (field->type == PROTOBUF_C_TYPE_BOOL)
        buffer_append_text(out, *(const protobuf_c_boolean *)value ? "true" : "false");
    else if (field->type == PROTOBUF_C_TYPE_UINT64)
        buffer_format(out, "%" PRIu64, *(const uint64_t *)value);
    else
        buffer_format(out, "%" PRIu32, *(const uint32_t *)value);
}

/* The schema has no cycle, so this goes only a few calls deep. */
// NOLINTNEXTLINE(misc-no-recursion)
static void print_value(struct buffer *out, const ProtobufCFieldDescriptor *field,
                        const void *value, int indent) {
    buffer_format(out, "%*s%s", indent, "", field->name);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        buffer_append_text(out, " {\n");
        print_fields(out, *(ProtobufCMessage *const *)value, indent + 2);
        buffer_format(out, "%*s}", indent, "");
    } else {
        buffer_append_text(out, ": ");
        print_scalar(out, field, value);
    }
    buffer_append_byte(out, '\n');
}

// NOLINTNEXTLINE(misc-no-recursion)
static void print_fields(struct buffer *out, const ProtobufCMessage *message, int indent) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *value = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        bool is_pointer =
            field->type == PROTOBUF_C_TYPE_MESSAGE || field->type == PROTOBUF_C_TYPE_STRING;
        size_t size = is_pointer ? sizeof(void *) : field->type == PROTOBUF_C_TYPE_UINT64 ? 8 : 4;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            for (size_t item = 0; item < *(const size_t *)quantifier; item++)
                print_value(out, field, *(char *const *)value + item * size, indent);
        } else if (is_pointer ? *(void *const *)value != NULL
                              : *(const protobuf_c_boolean *)quantifier) {
            if (field->type != PROTOBUF_C_TYPE_BYTES)
                print_value(out, field, value, indent);
        }
    }
}

void config_text_print(struct buffer *out, const ProtobufCMessage *message) {
    print_fields(out, message, 0);
}

static const char *skip_string(const char *next) {
    for (next++; *next && *next != '"'; next++)
        next += *next == '\\' && next[1];
    return next + (*next != 0);
}

const char *config_text_find(const char *text, const char *name) {
    static const char word_characters[] = "abcdefghijklmnopqrstuvwxyz0123456789_";
    long depth = 0;
    while (*text) {
        size_t length = strspn(text, word_characters);
        if (!depth && length == strlen(name) && strncmp(text, name, length) == 0)
            return text + length + strspn(text + length, ": \t\r\n");
        depth += (*text == '{') - (*text == '}');
        if (*text == '"')
            text = skip_string(text);
        else
            text += *text == '#' ? strcspn(text, "\n") : MAX(length, 1);
    }
    return NULL;
}
