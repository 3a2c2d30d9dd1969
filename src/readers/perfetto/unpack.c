/* protobuf-c scans a message into a list before it parses it, which for the millions of tiny
 * samples and events in a trace was two fifths of the whole load. So a message is filled in
 * directly, by protobuf-c's descriptors. One with another kind of field, such as a packed,
 * fixed-size or twice-given one, goes to protobuf-c. */
#include "readers/perfetto/unpack.h"

#include <string.h>

#include "base/wire.h"

enum {
    USUAL_REPEATS = 16,
    USUAL_UNKNOWN_FIELDS = 2,
};

/* Fields mostly come in the order of their numbers, so the search starts at the previous one. */
static inline const ProtobufCFieldDescriptor *
find_field(const ProtobufCMessageDescriptor *descriptor, const ProtobufCFieldDescriptor *previous,
           uint64_t number) {
    const ProtobufCFieldDescriptor *known =
        previous && previous->id <= number ? previous : descriptor->fields;
    for (; known < descriptor->fields + descriptor->n_fields; known++)
        if (known->id == number)
            return known;
    return NULL;
}

/* Adds an item to an array that only this function has grown, and returns it. The array starts with
 * room for `first_count`, a power of two, and doubles. */
static inline void *append(void *array, size_t count, size_t first_count, size_t size,
                           struct arena *arena) {
    char **items = array;
    if (!count)
        *items = arena_allocate(arena, first_count * size);
    else if (count >= first_count && !(count & (count - 1)))
        *items = memcpy(arena_allocate(arena, 2 * count * size), *items, count * size);
    return *items + count * size;
}

/* Where the field's next value goes, which is then marked as present; NULL when it has one. */
__attribute__((always_inline)) static inline void *
place_for(char *message, const ProtobufCFieldDescriptor *known, size_t size, struct arena *arena) {
    void *member = message + known->offset, *quantifier = message + known->quantifier_offset;
    if (known->label == PROTOBUF_C_LABEL_REPEATED)
        return append(member, (*(size_t *)quantifier)++, USUAL_REPEATS, size, arena);
    if (!known->quantifier_offset)
        return *(void **)member ? NULL : member;
    if (*(uint32_t *)quantifier)
        return NULL;
    *(uint32_t *)quantifier = known->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? known->id : true;
    return member;
}

#define PUT(type, value)                                                                           \
    ({                                                                                             \
        type *place = place_for(message, known, sizeof(type), arena);                              \
        if (place)                                                                                 \
            *place = (value);                                                                      \
        place;                                                                                     \
    })

static inline bool put(char *message, const ProtobufCFieldDescriptor *known,
                       const struct wire_field *field, struct arena *arena) {
    if (field->bytes && !field->is_delimited)
        return false;
    switch (known->type) {
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_INT64:
        return !field->bytes && PUT(uint64_t, field->value);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM:
        return !field->bytes && PUT(uint32_t, (uint32_t)field->value);
    case PROTOBUF_C_TYPE_BOOL:
        return !field->bytes && field->value <= 1 && PUT(protobuf_c_boolean, field->value == 1);
    case PROTOBUF_C_TYPE_STRING:
        return field->bytes &&
               PUT(char *, arena_text(arena, (const char *)field->bytes, field->value));
    case PROTOBUF_C_TYPE_MESSAGE: {
        void *inner = field->bytes
                          ? unpack_message(known->descriptor, field->bytes, field->value, arena)
                          : NULL;
        return inner && PUT(void *, inner);
    }
    default:
        return false;
    }
}

/* Real writers fill in many fields that the schema leaves out. Only their numbers are kept. */
static bool put_unknown(ProtobufCMessage *message, const struct wire_field *field,
                        struct arena *arena) {
    ProtobufCMessageUnknownField *unknown =
        append(&message->unknown_fields, message->n_unknown_fields++, USUAL_UNKNOWN_FIELDS,
               sizeof *unknown, arena);
    *unknown = (ProtobufCMessageUnknownField){(uint32_t)field->number};
    return field->number <= UINT32_MAX;
}

/* It recurs only as deep as the schema, in which no message holds itself and every default is zero.
 */
void *unpack_message(const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes,
                     size_t size, struct arena *arena) {
    char *message =
        memset(arena_allocate(arena, descriptor->sizeof_message), 0, descriptor->sizeof_message);
    ((ProtobufCMessage *)message)->descriptor = descriptor;
    struct wire wire = {bytes, bytes + size};
    struct wire_field field;
    for (const ProtobufCFieldDescriptor *known = NULL; wire.at < wire.end;) {
        if (!wire_read_field(&wire, &field))
            return NULL;
        known = find_field(descriptor, known, field.number);
        if (known ? !put(message, known, &field, arena)
                  : !put_unknown((ProtobufCMessage *)message, &field, arena)) {
            ProtobufCAllocator allocator = protobuf_allocator(arena);
            return protobuf_c_message_unpack(descriptor, &allocator, size, bytes);
        }
    }
    return message;
}
