/* Decodes runs of packets in batches. On a long run a helper thread decodes ahead, and the caller's
 * thread joins in whenever it has no batch to read, so both cores stay busy whichever is slower. */
#pragma once

#include "readers/perfetto/packet.h"

struct batches;

typedef void packet_reader(void *owner, const struct packet *packet);

/* `read` gets each packet in order on the caller's thread, with compressed ones replaced by their
 * contents. It sees a compressed packet only if that cannot be expanded, or is inside another. */
struct batches *batches_create(packet_reader *read, void *owner);
/* Reads the whole packets that the bytes begin with, and returns their size. */
size_t batches_read(struct batches *batches, const uint8_t *bytes, size_t size);
void batches_free(struct batches *batches);
