/* Takes decoded packets in the order of the file, and hands each to the module for its kind. */
#pragma once

#include "model/profile.h"
#include "readers/perfetto/packet.h"

struct importer;

struct importer *importer_create(struct profile *profile);
void importer_free(struct importer *importer);

/* `owner` is the importer, so that this is a packet_reader. */
void importer_read(void *owner, const struct packet *packet);
/* Leaves the profile consistent, with everything that was read so far in it. */
void importer_settle(struct importer *importer);
/* The same at the end of a trace of `size` bytes. False when not one packet could be read. */
bool importer_finish(struct importer *importer, uint64_t size);
