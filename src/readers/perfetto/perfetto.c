/* The Perfetto format: finds whole packets in input that is cut anywhere. */
#include "readers/format.h"
#include "readers/perfetto/batches.h"
#include "readers/perfetto/framing.h"
#include "readers/perfetto/importer.h"
#include "readers/perfetto/problems.h"

/* The service ends a packet with these bytes every few seconds. The first is not among the rest. */
static const uint8_t marker[] = {0x82, 0x47, 0x7a, 0x76, 0xb2, 0x8d, 0x42, 0xba,
                                 0x81, 0xdc, 0x33, 0x32, 0x6d, 0x57, 0xa0, 0x79};

struct perfetto_reader {
    struct profile *profile;
    struct importer *importer;
    struct batches *batches;
    struct buffer partial; /* the start of a packet */
    uint64_t size;
    bool is_lost; /* after damage, until the next marker */
    size_t marker_bytes_seen;
};

static bool is_text(const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        if ((bytes[i] < ' ' || bytes[i] > '~') && bytes[i] != '\n' && bytes[i] != '\r' &&
            bytes[i] != '\t')
            return false;
    return true;
}

/* A trace has no magic number, and text that starts with a line break can look like a packet. */
static bool recognise(const uint8_t *head, size_t size, bool is_all) {
    struct framed_packet packet;
    for (size_t at = 0;; at += packet.size) {
        enum framing_status status = framing_next(head + at, size - at, &packet);
        bool is_cut = status == FRAMING_PARTIAL && packet.size && size >= FORMAT_HEAD_BYTES;
        if (status != FRAMING_WHOLE && !is_cut)
            return false;
        size_t body_size = is_cut ? (size_t)(head + size - packet.body) : packet.body_size;
        if (!packet_is_plausible(packet.body, body_size, is_cut))
            return false;
        if (body_size && !is_text(head + at, (size_t)(packet.body - head) - at + body_size))
            return true;
        if (is_cut)
            return false;
    }
}

static void *open_reader(const struct read_context *context) {
    struct perfetto_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->profile = context->profile;
    reader->importer = importer_create(context->profile);
    reader->batches = batches_create(importer_read, reader->importer);
    return reader;
}

static void close_reader(void *state) {
    struct perfetto_reader *reader = state;
    batches_free(reader->batches);
    importer_free(reader->importer);
    buffer_free(&reader->partial);
    free(reader);
}

/* These three return how many of the bytes they took. */
static size_t skip_to_marker(struct perfetto_reader *reader, const uint8_t *bytes, size_t size) {
    size_t taken = 0, seen = reader->marker_bytes_seen;
    for (; taken < size && seen < sizeof marker; taken++)
        seen = bytes[taken] == marker[seen] ? seen + 1 : bytes[taken] == marker[0];
    reader->is_lost = seen < sizeof marker;
    reader->marker_bytes_seen = reader->is_lost ? seen : 0;
    problems_add(reader->profile, PROBLEM_DAMAGED_FRAMING, (int64_t)taken);
    return taken;
}

static size_t complete_partial(struct perfetto_reader *reader, const uint8_t *bytes, size_t size) {
    struct buffer *partial = &reader->partial;
    struct framed_packet packet;
    framing_next(partial->bytes, partial->size, &packet);
    size_t taken = packet.size ? MIN(size, packet.size - partial->size) : 1;
    buffer_append(partial, bytes, taken);
    enum framing_status status = framing_next(partial->bytes, partial->size, &packet);
    if (status == FRAMING_WHOLE)
        batches_read(reader->batches, partial->bytes, partial->size);
    if (status == FRAMING_INVALID)
        skip_to_marker(reader, partial->bytes, partial->size);
    if (status != FRAMING_PARTIAL)
        buffer_free(partial);
    return taken;
}

static size_t read_packets(struct perfetto_reader *reader, const uint8_t *bytes, size_t size) {
    size_t taken = batches_read(reader->batches, bytes, size);
    struct framed_packet packet;
    reader->is_lost = framing_next(bytes + taken, size - taken, &packet) == FRAMING_INVALID;
    if (reader->is_lost)
        return taken;
    buffer_append(&reader->partial, bytes + taken, size - taken);
    return size;
}

static bool feed(void *state, const uint8_t *bytes, size_t size, struct error *error) {
    struct perfetto_reader *reader = state;
    reader->size += size;
    for (size_t at = 0; at < size;) {
        if (reader->is_lost)
            at += skip_to_marker(reader, bytes + at, size - at);
        else if (reader->partial.size)
            at += complete_partial(reader, bytes + at, size - at);
        else
            at += read_packets(reader, bytes + at, size - at);
    }
    importer_settle(reader->importer);
    return true;
}

static bool finish(void *state, struct error *error) {
    struct perfetto_reader *reader = state;
    problems_add(reader->profile, PROBLEM_TRUNCATED, reader->partial.size != 0);
    return importer_finish(reader->importer, reader->size) ||
           error_set(error, "it starts like a Perfetto trace, but not one packet of it can be "
                            "read; copy it again");
}

const struct format perfetto_format = {
    .name = "perfetto",
    .recognise = recognise,
    .open = open_reader,
    .feed = feed,
    .finish = finish,
    .close = close_reader,
};
