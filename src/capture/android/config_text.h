/* Protobuf's text form, as far as a Perfetto config needs it. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "base/buffer.h"

/* Prints the fields that the schema knows, one a line. */
void config_text_print(struct buffer *out, const ProtobufCMessage *message);
/* What follows the name and colon of a field outside every brace; NULL when there is none. */
const char *config_text_find(const char *text, const char *name);
