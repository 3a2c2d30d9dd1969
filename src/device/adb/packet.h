/* The packets of adbd's own protocol. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Four letters, in wire order. */
enum adb_command {
    ADB_CONNECT = 0x4e584e43,   /* CNXN */
    ADB_AUTHORISE = 0x48545541, /* AUTH */
    ADB_START_TLS = 0x534c5453, /* STLS */
    ADB_OPEN = 0x4e45504f,      /* OPEN */
    ADB_OKAY = 0x59414b4f,      /* OKAY */
    ADB_WRITE = 0x45545257,     /* WRTE */
    ADB_CLOSE = 0x45534c43,     /* CLSE */
};

enum {
    ADB_HEADER_BYTES = 24,
    ADB_MOST_PAYLOAD_BYTES = 1 << 20,
};

struct adb_packet {
    uint32_t command;
    uint32_t first, second; /* on a stream: the sender's id for it, and the receiver's */
    uint32_t size;
    const void *payload;
};

/* Refuses a header that is none, or whose payload is too large. The payload follows the header. */
bool adb_packet_parse(const uint8_t *header, struct adb_packet *packet);
void adb_packet_append(struct buffer *out, struct adb_packet packet);
