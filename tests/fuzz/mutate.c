/* What libFuzzer's own changes seldom reach: numbers at the ends of their types, and protobuf
 * fields that change size while the lengths around them stay right. */
#include <ctype.h>
#include <string.h>

#include "base/protobuf.h"
#include "base/vector.h"
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);

enum {
    DEEPEST_MESSAGE = 8,
    GROWTH_BYTES = 32,
};

struct field {
    size_t start, body, end;
    uint64_t tag;
};

typedef VECTOR(struct field) field_list;

static uint64_t awkward_number(uint64_t *dice) {
    static const int bits[] = {7, 16, 31, 32, 53, 62, 63, 63};
    if (fuzz_roll(dice, 2))
        return fuzz_roll(dice, 13) - 1;
    uint64_t number = (UINT64_C(1) << bits[fuzz_roll(dice, COUNT_OF(bits))]) - fuzz_roll(dice, 2);
    return fuzz_roll(dice, 4) ? number : -number;
}

static bool take_varint(const struct buffer *message, size_t *at, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && *at < message->size; shift += 7) {
        *value |= (uint64_t)(message->bytes[*at] & 127) << shift;
        if (message->bytes[(*at)++] < 128)
            return true;
    }
    return false;
}

static bool split_fields(const struct buffer *message, field_list *fields) {
    for (size_t at = 0; at < message->size;) {
        struct field field = {at};
        if (!take_varint(message, &at, &field.tag) || field.tag < 8)
            return false;
        uint64_t type = field.tag & 7, value = 0;
        bool is_fixed = type == PROTOBUF_C_WIRE_TYPE_64BIT || type == PROTOBUF_C_WIRE_TYPE_32BIT;
        if (!is_fixed && (type > 2 || !take_varint(message, &at, &value)))
            return false;
        uint64_t size = type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : is_fixed ? 4 : type ? value : 0;
        if (size > message->size - at)
            return false;
        field.body = at;
        field.end = at += size;
        vector_push(fields, field);
    }
    return true;
}

static void mutate_bytes(struct buffer *bytes) {
    buffer_reserve(bytes, GROWTH_BYTES);
    bytes->size = LLVMFuzzerMutate(bytes->bytes, bytes->size, bytes->size + GROWTH_BYTES);
}

static void append_sized(struct buffer *out, uint64_t number, const struct buffer *body) {
    protobuf_append_varint(out, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    protobuf_append_varint(out, body->size);
    buffer_append(out, body->bytes, body->size);
}

static void append_new_field(struct buffer *out, const ProtobufCMessageDescriptor *schema,
                             int depth, uint64_t *dice) {
    static const ProtobufCType guesses[] = {PROTOBUF_C_TYPE_UINT64, PROTOBUF_C_TYPE_UINT64,
                                            PROTOBUF_C_TYPE_BYTES, PROTOBUF_C_TYPE_MESSAGE};
    ProtobufCFieldDescriptor field = {.id = 1 + (uint32_t)fuzz_roll(dice, 16),
                                      .type = guesses[fuzz_roll(dice, COUNT_OF(guesses))]};
    if (schema && schema->n_fields)
        field = schema->fields[fuzz_roll(dice, schema->n_fields)];
    struct buffer body = {0};
    uint64_t number = awkward_number(dice);
    if (field.type == PROTOBUF_C_TYPE_MESSAGE) {
        for (uint64_t left = depth < DEEPEST_MESSAGE ? fuzz_roll(dice, 5) : 0; left; left--)
            append_new_field(&body, field.descriptor, depth + 2, dice);
        append_sized(out, field.id, &body);
    } else if (field.type == PROTOBUF_C_TYPE_BYTES || field.type == PROTOBUF_C_TYPE_STRING) {
        mutate_bytes(&body);
        append_sized(out, field.id, &body);
    } else if (field.type == PROTOBUF_C_TYPE_DOUBLE || field.type == PROTOBUF_C_TYPE_FIXED64) {
        protobuf_append_varint(out, field.id << 3 | PROTOBUF_C_WIRE_TYPE_64BIT);
        buffer_append(out, &number, sizeof number);
    } else {
        protobuf_append_varint(out, field.id << 3);
        protobuf_append_varint(out, number);
    }
    buffer_free(&body);
}

static const ProtobufCMessageDescriptor *schema_of(const ProtobufCMessageDescriptor *parent,
                                                   uint64_t number) {
    const ProtobufCFieldDescriptor *field =
        parent ? protobuf_c_message_descriptor_get_field(parent, (unsigned)number) : NULL;
    return field && field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL;
}

static void replace(struct buffer *bytes, size_t start, size_t end, const struct buffer *with) {
    uint8_t *room = buffer_reserve(bytes, with->size + 1) - bytes->size;
    memmove(room + start + with->size, room + end, bytes->size - end);
    if (with->size)
        memcpy(room + start, with->bytes, with->size);
    bytes->size = bytes->size - (end - start) + with->size;
}

/* With `is_framed`, `schema` is that of each field. */
static void mutate_message(struct buffer *message, const ProtobufCMessageDescriptor *schema,
                           bool is_framed, int depth, uint64_t *dice) {
    field_list fields = {0};
    if (depth > DEEPEST_MESSAGE || !split_fields(message, &fields)) {
        vector_free(&fields);
        mutate_bytes(message);
        return;
    }
    struct field field =
        fields.count ? fields.items[fuzz_roll(dice, fields.count)] : (struct field){0};
    struct buffer changed = {0}, body = {0};
    uint64_t choice = fields.count ? fuzz_roll(dice, 10) : 0, number = field.tag >> 3;
    if (choice == 0 || (choice == 1 && !is_framed)) {
        append_new_field(&changed, schema, depth, dice);
        if (is_framed) {
            append_sized(&body, 1, &changed);
            replace(&changed, 0, changed.size, &body);
        }
        field.start = field.end;
    } else if (choice == 2) {
        struct field other = fields.items[fuzz_roll(dice, fields.count)];
        buffer_append(&changed, message->bytes + other.start, other.end - other.start);
        field.start = field.end;
    } else if (choice > 3 && (field.tag & 7) == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) {
        buffer_append(&body, message->bytes + field.body, field.end - field.body);
        mutate_message(&body, is_framed ? schema : schema_of(schema, number), false, depth + 1,
                       dice);
        append_sized(&changed, number, &body);
    } else if (choice > 3) {
        protobuf_append_varint(&changed, number << 3);
        protobuf_append_varint(&changed, awkward_number(dice));
    }
    replace(message, field.start, field.end, &changed);
    buffer_free(&changed);
    buffer_free(&body);
    vector_free(&fields);
}

/* Replaces the digits at a random place, or else the word of 4 or 8 bytes there. */
static void mutate_number(struct buffer *bytes, uint64_t *dice) {
    size_t start = fuzz_roll(dice, bytes->size), end = start;
    uint64_t number = awkward_number(dice);
    struct buffer changed = {0};
    while (end < bytes->size && isdigit(bytes->bytes[end]))
        end++;
    if (end > start) {
        while (start && isdigit(bytes->bytes[start - 1]))
            start--;
        buffer_append_integer(&changed, (int64_t)number);
    } else {
        buffer_append(&changed, &number, fuzz_roll(dice, 3) ? 8 : 4);
        start -= fuzz_roll(dice, 4) ? start % changed.size : 0;
        end = MIN(start + changed.size, bytes->size);
    }
    replace(bytes, start, end, &changed);
    buffer_free(&changed);
}

size_t fuzz_mutate(const struct fuzz_target *target, uint8_t *bytes, size_t size, size_t most,
                   uint64_t dice) {
    if (!size || fuzz_roll(&dice, 10) < (target->schema ? 1 : 6))
        return LLVMFuzzerMutate(bytes, size, most);
    struct buffer changed = {0};
    buffer_append(&changed, bytes, size);
    if (target->schema)
        mutate_message(&changed, target->schema, target->is_framed, 0, &dice);
    else
        mutate_number(&changed, &dice);
    if (changed.size && changed.size <= most)
        memcpy(bytes, changed.bytes, size = changed.size);
    buffer_free(&changed);
    return size;
}
