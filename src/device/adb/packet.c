#include "device/adb/packet.h"

#include "device/adb/adb.h"

/* The checksum is not checked, because new daemons leave it out. */
bool adb_packet_parse(const uint8_t *header, struct adb_packet *packet) {
    *packet = (struct adb_packet){adb_load_u32(header), adb_load_u32(header + 4),
                                  adb_load_u32(header + 8), adb_load_u32(header + 12),
                                  header + ADB_HEADER_BYTES};
    return adb_load_u32(header + 20) == ~packet->command && packet->size <= ADB_MOST_PAYLOAD_BYTES;
}

void adb_packet_append(struct buffer *out, struct adb_packet packet) {
    uint32_t checksum = 0;
    for (size_t i = 0; i < packet.size; i++)
        checksum += ((const uint8_t *)packet.payload)[i];
    const uint32_t fields[] = {packet.command, packet.first, packet.second,
                               packet.size,    checksum,     ~packet.command};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        adb_append_u32(out, fields[i]);
    if (packet.size)
        buffer_append(out, packet.payload, packet.size);
}
