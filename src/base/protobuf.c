#include "base/protobuf.h"

static void *allocate(void *arena, size_t size) {
    return arena_allocate(arena, size);
}

static void keep(void *arena, void *block) {
}

ProtobufCAllocator protobuf_allocator(struct arena *arena) {
    return (ProtobufCAllocator){.alloc = allocate, .free = keep, .allocator_data = arena};
}

void protobuf_append(struct buffer *out, const ProtobufCMessage *message) {
    uint8_t *room = buffer_reserve(out, protobuf_c_message_get_packed_size(message));
    out->size += protobuf_c_message_pack(message, room);
}

void protobuf_append_varint(struct buffer *out, uint64_t value) {
    for (; value > 0x7f; value >>= 7)
        buffer_append_byte(out, (uint8_t)(value | 0x80));
    buffer_append_byte(out, (uint8_t)value);
}

void protobuf_append_field(struct buffer *out, uint32_t field, const ProtobufCMessage *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    protobuf_append_varint(out, field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    protobuf_append_varint(out, size);
    uint8_t *room = buffer_reserve(out, size);
    out->size += protobuf_c_message_pack(message, room);
}
