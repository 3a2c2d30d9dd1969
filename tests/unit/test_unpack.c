/* The direct way to unpack a message, against protobuf-c's. */

#include "base/file.h"
#include "readers/perfetto/framing.h"
#include "readers/perfetto/unpack.h"
#include "unit.h"

/* Leaves only the numbers of unknown fields, which is all that the direct way promises. */
static void empty_unknown_fields(ProtobufCMessage *message) {
    for (size_t i = 0; i < message->n_unknown_fields; i++)
        message->unknown_fields[i] =
            (ProtobufCMessageUnknownField){message->unknown_fields[i].tag, .data = (uint8_t *)""};
    for (size_t i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        void *member = (char *)message + field->offset,
             *quantifier = (char *)message + field->quantifier_offset;
        if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
            (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(uint32_t *)quantifier != field->id))
            continue;
        if (field->label == PROTOBUF_C_LABEL_REPEATED)
            for (size_t k = 0; k < *(size_t *)quantifier; k++)
                empty_unknown_fields((*(ProtobufCMessage ***)member)[k]);
        else if (*(ProtobufCMessage **)member)
            empty_unknown_fields(*(ProtobufCMessage **)member);
    }
}

static void compare(const uint8_t *bytes, size_t size) {
    struct arena arena = {0};
    ProtobufCAllocator allocator = protobuf_allocator(&arena);
    ProtobufCMessage *ours = unpack_message(&trace__packet__descriptor, bytes, size, &arena);
    ProtobufCMessage *theirs =
        protobuf_c_message_unpack(&trace__packet__descriptor, &allocator, size, bytes);
    /* A varint may be padded further than protobuf-c allows. */
    assert_true(ours || !theirs);
    if (ours && theirs) {
        struct buffer our_bytes = {0}, their_bytes = {0};
        empty_unknown_fields(ours);
        empty_unknown_fields(theirs);
        protobuf_append(&our_bytes, ours);
        protobuf_append(&their_bytes, theirs);
        assert_int_equal(our_bytes.size, their_bytes.size);
        assert_memory_equal(our_bytes.bytes, their_bytes.bytes, our_bytes.size);
        buffer_free(&our_bytes);
        buffer_free(&their_bytes);
    }
    arena_free(&arena);
}

UNIT_TEST(unpacking_agrees_with_protobuf_c_on_real_and_damaged_packets) {
    static const char *const names[] = {"tests/known/cpu.pftrace",
                                        "tests/known/two_processes.pftrace",
                                        "tests/known/lab-system.pftrace"};
    uint64_t seed = 5;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct buffer trace = {0};
        assert_true(file_read_all(unit_source_path(names[i]), SIZE_MAX, &trace, NULL));
        struct framed_packet packet;
        for (size_t at = 0;
             framing_next(trace.bytes + at, trace.size - at, &packet) == FRAMING_WHOLE;
             at += packet.size) {
            uint8_t *body = memory_copy(packet.body, packet.body_size);
            for (int round = 0; round < 6 && packet.body_size; round++) {
                compare(body, packet.body_size);
                body[unit_random(&seed, packet.body_size)] ^= (uint8_t)(1 << unit_random(&seed, 8));
            }
            free(body);
        }
        buffer_free(&trace);
    }
}

static void assert_zero_defaults(const ProtobufCMessageDescriptor *descriptor, int depth) {
    assert_true(depth < 8);
    uint8_t *message = memory_zeroed(1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    for (size_t i = sizeof(ProtobufCMessage); i < descriptor->sizeof_message; i++)
        if (message[i])
            fail_msg("%s has a default that is not zero", descriptor->name);
    free(message);
    for (unsigned i = 0; i < descriptor->n_fields; i++)
        if (descriptor->fields[i].type == PROTOBUF_C_TYPE_MESSAGE)
            assert_zero_defaults(descriptor->fields[i].descriptor, depth + 1);
}

UNIT_TEST(unpacking_can_rely_on_a_shallow_schema_with_zero_defaults) {
    assert_zero_defaults(&trace__packet__descriptor, 0);
}
