/* Unpacks the messages of a trace. */
#pragma once

#include "base/protobuf.h"

/* Gives what protobuf_c_message_unpack() would, in the arena, but of an unknown field perhaps only
 * the number. NULL when the message is malformed. */
void *unpack_message(const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes,
                     size_t size, struct arena *arena);
