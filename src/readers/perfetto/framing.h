/* A Perfetto trace as a run of packets, for the reader and for whoever appends to a trace. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "model/health.h"
#include "proto/trace.pb-c.h"

enum {
    FRAMING_LARGEST_PACKET = 256 << 20 /* Perfetto's own limit */
};

enum framing_status {
    FRAMING_WHOLE,
    FRAMING_PARTIAL, /* the bytes end inside the packet, or there are none */
    FRAMING_INVALID, /* no packet starts here */
};

struct framed_packet {
    const uint8_t *body; /* for trace__packet__unpack() */
    size_t body_size;
    size_t size; /* with its tag and length; of a partial packet, 0 until its length is there */
};

/* Looks at the packet that starts at `bytes`. */
enum framing_status framing_next(const uint8_t *bytes, size_t size, struct framed_packet *packet);
/* How many of the leading bytes are whole packets. */
size_t framing_whole_size(const uint8_t *bytes, size_t size);

void framing_append_packet(struct buffer *out, const Trace__Packet *packet);
/* These append a packet that the reader turns back into findings or a fact, and that other tools
 * pass over. Counts add up, so write each loss once. No findings append nothing. */
void framing_append_findings(struct buffer *out, const findings *health);
void framing_append_fact(struct buffer *out, const char *key, const char *value);
