/* One packet, decoded. Decoding needs no state, so any thread can do it. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "proto/trace.pb-c.h"

/* The fields of Trace__Packet. */
enum packet_field {
    FIELD_FTRACE_EVENTS = 1,
    FIELD_PROCESS_TREE = 2,
    FIELD_TRUSTED_UID = 3,
    FIELD_CLOCK_SNAPSHOT = 6,
    FIELD_SYSTEM_STATS = 7,
    FIELD_TIMESTAMP = 8,
    FIELD_PROCESS_STATS = 9,
    FIELD_SEQUENCE_ID = 10,
    FIELD_TRACK_EVENT = 11,
    FIELD_INTERNED_DATA = 12,
    FIELD_SEQUENCE_FLAGS = 13,
    FIELD_TRACE_CONFIG = 33,
    FIELD_FTRACE_STATS = 34,
    FIELD_TRACE_STATS = 35,
    FIELD_PROFILE_PACKET = 37,
    FIELD_BATTERY = 38,
    FIELD_ANDROID_LOG = 39,
    FIELD_POWER_RAILS = 40,
    FIELD_STATE_CLEARED = 41,
    FIELD_PREVIOUS_DROPPED = 42,
    FIELD_PROCESS_DESCRIPTOR = 43,
    FIELD_THREAD_DESCRIPTOR = 44,
    FIELD_SYSTEM_INFO = 45,
    FIELD_PACKAGES_LIST = 47,
    FIELD_DEFLATED_PACKETS = 50,
    FIELD_GPU_COUNTERS = 52,
    FIELD_STREAMING_PROFILE = 54,
    FIELD_CLOCK_ID = 58,
    FIELD_DEFAULTS = 59,
    FIELD_TRACK_DESCRIPTOR = 60,
    FIELD_MODULE_SYMBOLS = 61,
    FIELD_DEOBFUSCATION = 64,
    FIELD_PERF_SAMPLE = 66,
    FIELD_SERVICE_EVENT = 69,
    FIELD_GPU_MEMORY = 71,
    FIELD_FRAME_TIMELINE = 76,
    FIELD_TRUSTED_PID = 79,
    FIELD_FIRST_ON_SEQUENCE = 87,
    FIELD_MACHINE_ID = 98,
    FIELD_ZSTD_PACKETS = 133,
    FIELD_STACK_SAMPLE = 135,
    FIELD_RECORDER_NOTES = 1789,
};

/* A message that sets the state of the packet's sequence: interned data, defaults or clocks. */
struct packet_state {
    enum packet_field field;
    void *message;
    struct packet_state *next;
};

/* The payload of a compressed packet. */
struct compressed_packets {
    const uint8_t *bytes;
    size_t size;
    bool is_zstd, is_tried, is_expanded;
    struct buffer expanded; /* whoever reads the packet frees it */
};

struct packet {
    uint64_t timestamp;
    struct packet_state *states;
    void *payload;  /* the message of `field`; NULL when the schema does not have it */
    uint32_t field; /* 0 when there is no payload */
    uint32_t sequence_id, clock_id, machine_id;
    int32_t writer_pid;
    bool has_timestamp, clears_state, needs_state, follows_loss, is_first, is_malformed;
};

/* What it decodes lives in the arena, but for compressed bytes, which stay where they are. */
void packet_decode(struct packet *packet, const uint8_t *body, size_t size, struct arena *arena);
/* Whether the bytes have the shape of a packet, or with `is_cut`, of the start of one. */
bool packet_is_plausible(const uint8_t *body, size_t size, bool is_cut);

static inline bool packet_is_compressed(const struct packet *packet) {
    return packet->field == FIELD_DEFLATED_PACKETS || packet->field == FIELD_ZSTD_PACKETS;
}
