/* The envelope is walked by hand. protobuf-c clears and scans every field of a message, and with
 * the forty of a packet that costs more than all the rest of a small event. */
#include "readers/perfetto/packet.h"

#include "base/wire.h"
#include "readers/perfetto/unpack.h"

static const ProtobufCFieldDescriptor *describe(uint64_t number) {
    return number > UINT16_MAX ? NULL
                               : protobuf_c_message_descriptor_get_field(&trace__packet__descriptor,
                                                                         (unsigned)number);
}

static bool has_bytes(const ProtobufCFieldDescriptor *field) {
    return field->type == PROTOBUF_C_TYPE_MESSAGE || field->type == PROTOBUF_C_TYPE_BYTES;
}

static void read_number(struct packet *packet, const struct wire_field *field) {
    switch (field->number) {
    case FIELD_TIMESTAMP:
        packet->timestamp = field->value;
        packet->has_timestamp = true;
        break;
    case FIELD_SEQUENCE_ID:
        packet->sequence_id = (uint32_t)field->value;
        break;
    case FIELD_CLOCK_ID:
        packet->clock_id = (uint32_t)field->value;
        break;
    case FIELD_SEQUENCE_FLAGS:
        packet->clears_state |= (field->value & TRACE__SEQUENCE_FLAG__STATE_CLEARED) != 0;
        packet->needs_state = field->value & TRACE__SEQUENCE_FLAG__NEEDS_STATE;
        break;
    case FIELD_STATE_CLEARED:
        packet->clears_state |= field->value != 0;
        break;
    case FIELD_PREVIOUS_DROPPED:
        packet->follows_loss = field->value;
        break;
    case FIELD_FIRST_ON_SEQUENCE:
        packet->is_first = field->value;
        break;
    case FIELD_MACHINE_ID:
        packet->machine_id = (uint32_t)field->value;
        break;
    case FIELD_TRUSTED_PID:
        packet->writer_pid = (int32_t)field->value;
        break;
    case FIELD_TRUSTED_UID:
        break;
    default:
        packet->is_malformed |= describe(field->number) != NULL;
    }
}

static void *unpack(const ProtobufCFieldDescriptor *known, const struct wire_field *field,
                    struct arena *arena) {
    if (known->type == PROTOBUF_C_TYPE_BYTES) {
        struct compressed_packets *compressed = arena_allocate(arena, sizeof *compressed);
        *compressed = (struct compressed_packets){field->bytes, field->value,
                                                  .is_zstd = field->number == FIELD_ZSTD_PACKETS};
        return compressed;
    }
    if (known->type != PROTOBUF_C_TYPE_MESSAGE)
        return NULL;
    return unpack_message(known->descriptor, field->bytes, field->value, arena);
}

static bool sets_state(uint64_t number) {
    return number == FIELD_INTERNED_DATA || number == FIELD_DEFAULTS ||
           number == FIELD_CLOCK_SNAPSHOT;
}

void packet_decode(struct packet *packet, const uint8_t *body, size_t size, struct arena *arena) {
    *packet = (struct packet){0};
    struct packet_state **last_state = &packet->states;
    struct wire wire = {body, body + size};
    struct wire_field field;
    while (wire.at < wire.end) {
        if (!wire_read_field(&wire, &field)) {
            packet->is_malformed = true;
            return;
        }
        if (!field.bytes) {
            read_number(packet, &field);
            continue;
        }
        if (field.number == FIELD_TRACK_EVENT) { /* the commonest by far needs no search */
            packet->field = FIELD_TRACK_EVENT;
            packet->payload =
                unpack_message(&trace__track_event__descriptor, field.bytes, field.value, arena);
            packet->is_malformed |= !packet->payload;
            continue;
        }
        const ProtobufCFieldDescriptor *known = describe(field.number);
        void *message = known ? unpack(known, &field, arena) : NULL;
        if (known && !message) {
            packet->is_malformed = true;
        } else if (sets_state(field.number)) {
            *last_state = arena_allocate(arena, sizeof **last_state);
            **last_state = (struct packet_state){(enum packet_field)field.number, message};
            last_state = &(*last_state)->next;
        } else if (message || !packet->payload) {
            packet->field = (uint32_t)MIN(field.number, UINT32_MAX);
            packet->payload = message;
        }
    }
}

bool packet_is_plausible(const uint8_t *body, size_t size, bool is_cut) {
    struct wire wire = {body, body + size};
    while (wire.at < wire.end) {
        struct wire_field field = {0};
        bool is_whole = wire_read_field(&wire, &field);
        const ProtobufCFieldDescriptor *known = describe(field.number);
        if (!is_whole)
            return is_cut && (field.value > (uint64_t)(wire.end - wire.at) || wire.at == wire.end);
        if (known && has_bytes(known) != (field.bytes != NULL))
            return false;
    }
    return true;
}
