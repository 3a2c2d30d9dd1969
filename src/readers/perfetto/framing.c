#include "readers/perfetto/framing.h"

#include "base/protobuf.h"
#include "base/wire.h"

enum {
    PACKET_FIELD = 1,
    PACKET_TAG = PACKET_FIELD << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED
};

enum framing_status framing_next(const uint8_t *bytes, size_t size, struct framed_packet *packet) {
    *packet = (struct framed_packet){0};
    if (!size)
        return FRAMING_PARTIAL;
    if (bytes[0] != PACKET_TAG)
        return FRAMING_INVALID;
    struct wire wire = {bytes + 1, bytes + size};
    uint64_t length;
    if (!wire_read_varint(&wire, &length))
        return size > WIRE_LONGEST_VARINT ? FRAMING_INVALID : FRAMING_PARTIAL;
    if (length > FRAMING_LARGEST_PACKET)
        return FRAMING_INVALID;
    *packet = (struct framed_packet){wire.at, length, (size_t)(wire.at - bytes) + length};
    return packet->size <= size ? FRAMING_WHOLE : FRAMING_PARTIAL;
}

size_t framing_whole_size(const uint8_t *bytes, size_t size) {
    size_t whole = 0;
    struct framed_packet packet;
    while (whole < size && framing_next(bytes + whole, size - whole, &packet) == FRAMING_WHOLE)
        whole += packet.size;
    return whole;
}

void framing_append_packet(struct buffer *out, const Trace__Packet *packet) {
    protobuf_append_field(out, PACKET_FIELD, &packet->base);
}

static void append_notes(struct buffer *out, Trace__RecorderNotes *notes) {
    Trace__Packet packet = TRACE__PACKET__INIT;
    packet.recorder_notes = notes;
    framing_append_packet(out, &packet);
}

void framing_append_findings(struct buffer *out, const findings *health) {
    vector_each (finding, health) {
        Trace__RecorderNotes__Finding note = TRACE__RECORDER_NOTES__FINDING__INIT;
        note.id = finding->id;
        note.message = finding->message;
        note.has_severity = note.has_count = true;
        note.severity = finding->severity;
        note.count = finding->count;
        Trace__RecorderNotes notes = TRACE__RECORDER_NOTES__INIT;
        notes.n_findings = 1;
        notes.findings = (Trace__RecorderNotes__Finding *[]){&note};
        append_notes(out, &notes);
    }
}

void framing_append_fact(struct buffer *out, const char *key, const char *value) {
    Trace__RecorderNotes__Fact fact = TRACE__RECORDER_NOTES__FACT__INIT;
    fact.key = (char *)key;
    fact.value = (char *)value;
    Trace__RecorderNotes notes = TRACE__RECORDER_NOTES__INIT;
    notes.n_facts = 1;
    notes.facts = (Trace__RecorderNotes__Fact *[]){&fact};
    append_notes(out, &notes);
}
