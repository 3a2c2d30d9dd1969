/* protobuf-c with arenas and buffers. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/buffer.h"

/* Messages unpacked with it live until the arena is reset; never call free_unpacked on them. */
ProtobufCAllocator protobuf_allocator(struct arena *arena);

void protobuf_append(struct buffer *out, const ProtobufCMessage *message);
void protobuf_append_varint(struct buffer *out, uint64_t value);
/* Appends the message as one field of an enclosing message, such as a packet of a trace. */
void protobuf_append_field(struct buffer *out, uint32_t field, const ProtobufCMessage *message);
