/* Compressed packets, which expand to a run of further packets. */
#pragma once

#include "readers/perfetto/packet.h"

/* Does nothing the second time. Sets `is_expanded` unless the bytes are damaged or too many. */
void expand_packets(struct compressed_packets *compressed);
