#include "readers/perf/stream.h"

#include <zstd.h>

#include "base/buffer.h"
#include "readers/perf/features.h"

enum {
    LARGEST_JOINED_RECORD = 256 << 20,
    /* Copies of a stack that hardly changes shrink more than a thousand times. */
    LARGEST_RATIO = 5000,
    FREE_UNPACKED_BYTES = 256 << 20,
    HEADER_BYTES = sizeof(struct perf_event_header),
};

/* Cuts bytes into records. */
struct framer {
    struct chunk *chunk;
    size_t framed;    /* of the chunk's bytes */
    uint64_t skipped; /* of what is to come: data that follows its record */
};

struct record_stream {
    struct perf_session *session;
    /* Compressed records hold one zstd stream, and the records in it straddle them. */
    struct framer plain, unpacked;
    ZSTD_DStream *decoder;
    uint64_t packed_bytes, unpacked_bytes;
    struct buffer joined; /* the pieces of one of simpleperf's large records */
    const char *damage;   /* why reading stopped */
};

struct record_stream *record_stream_create(struct perf_session *session) {
    struct record_stream *stream = memory_zeroed(1, sizeof *stream);
    stream->session = session;
    return stream;
}

void record_stream_free(struct record_stream *stream) {
    order_leave_chunk(&stream->session->order, stream->plain.chunk);
    order_leave_chunk(&stream->session->order, stream->unpacked.chunk);
    ZSTD_freeDStream(stream->decoder);
    buffer_free(&stream->joined);
    free(stream);
}

static size_t unframed_size(const struct framer *framer) {
    return framer->chunk ? framer->chunk->size - framer->framed : 0;
}

static uint8_t *framer_room(struct framer *framer, struct order *order, size_t *room) {
    struct chunk *full = framer->chunk;
    if (!full || full->size == CHUNK_BYTES) {
        size_t rest = unframed_size(framer);
        framer->chunk = order_take_chunk(order);
        framer->chunk->size = rest;
        if (rest)
            memcpy(framer->chunk->bytes, full->bytes + framer->framed, rest);
        framer->framed = 0;
        order_leave_chunk(order, full);
    }
    *room = CHUNK_BYTES - framer->chunk->size;
    return framer->chunk->bytes + framer->chunk->size;
}

/* NULL when the next record has not wholly arrived, or never will. */
static inline const uint8_t *next_record(struct record_stream *stream, struct framer *framer) {
    size_t skip = (size_t)MIN(framer->skipped, unframed_size(framer));
    framer->framed += skip;
    framer->skipped -= skip;
    size_t left = unframed_size(framer);
    if (left < HEADER_BYTES || stream->damage)
        return NULL;
    const uint8_t *record = framer->chunk->bytes + framer->framed;
    size_t size = record_header(record).size;
    if (size < HEADER_BYTES)
        stream->damage = "A record states an impossible size, so the file is damaged.";
    if (size < HEADER_BYTES || size > left)
        return NULL;
    framer->framed += size;
    return record;
}

bool record_stream_add_event(struct perf_session *session, struct cursor attr, struct cursor ids) {
    if (session->attrs.count == TALLY_MOST_EVENTS)
        return false;
    struct perf_event_attr copy = record_read_attr(attr);
    size_t event = perf_session_add_event(session, &copy);
    while (ids.left >= sizeof(uint64_t))
        perf_session_add_id(session, event, cursor_u64(&ids));
    return true;
}

static void read_attr(struct record_stream *stream, struct cursor *body) {
    struct cursor attr = cursor_part(body, record_read_attr(*body).size);
    if (!body->failed && !record_stream_add_event(stream->session, attr, *body))
        stream->damage = "The recording has more than 4,096 events.";
}

static void read_simpleperf_record(struct perf_session *session, uint32_t type,
                                   struct cursor *body) {
    struct symbol_table *kallsyms = &session->images->recorded_kallsyms;
    if (type == RECORD_KERNEL_SYMBOLS && !kallsyms->symbols.count) {
        struct cursor text = cursor_part(body, cursor_u32(body));
        symbol_table_parse_kallsyms(kallsyms, (const char *)text.at, text.left);
    } else if (type == RECORD_EVENT_IDS) {
        for (uint64_t left = cursor_u64(body); left && !body->failed; left--) {
            uint64_t event = cursor_u64(body);
            perf_session_add_id(session, event, cursor_u64(body));
        }
    } else if (type == RECORD_OLD_SYMBOL) {
        troubles_add(&session->troubles, TROUBLE_OLD_SYMBOLS, 1);
    }
}

static bool read_joined(struct record_stream *stream) {
    struct cursor whole = {stream->joined.bytes, stream->joined.size};
    stream->joined.size = 0;
    uint32_t type = cursor_u32(&whole);
    cursor_u32(&whole);
    if (whole.failed)
        return false;
    if (type >= RECORD_FIRST_OF_SIMPLEPERF) {
        read_simpleperf_record(stream->session, type, &whole);
        return !whole.failed;
    }
    if (record_header(stream->joined.bytes).size != whole.left + HEADER_BYTES)
        return false;
    perf_session_take(stream->session, stream->joined.bytes, NULL);
    return true;
}

static void read_recorder_record(struct record_stream *stream, struct framer *framer,
                                 const uint8_t *record) {
    struct perf_session *session = stream->session;
    struct perf_event_header header = record_header(record);
    struct cursor body = record_body(record);
    switch (header.type) {
    case RECORD_ATTR:
        read_attr(stream, &body);
        break;
    case RECORD_TRACING_DATA:
        /* perf puts the data after the record, and older simpleperf inside it. */
        if (header.size <= HEADER_BYTES + sizeof(uint64_t))
            framer->skipped = cursor_u32(&body);
        break;
    case RECORD_BUILD_ID:
        body.failed = !features_read_build_id(session, &(struct cursor){record, header.size});
        break;
    case RECORD_FINISHED_ROUND:
        perf_session_end_round(session);
        break;
    case RECORD_AUXTRACE:
        framer->skipped = cursor_u64(&body);
        troubles_add(&session->troubles, TROUBLE_HARDWARE_TRACE, 1);
        break;
    case RECORD_STAT:
        troubles_add(&session->troubles, TROUBLE_COUNTER_TOTALS, 1);
        break;
    case RECORD_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        features_read(session, feature, body);
        break;
    }
    case RECORD_SPLIT:
        if (stream->joined.size < LARGEST_JOINED_RECORD)
            buffer_append(&stream->joined, body.at, body.left);
        break;
    case RECORD_SPLIT_END:
        body.failed = !read_joined(stream);
        break;
    default:
        /* simpleperf keeps the upper half of its own records' sizes in `misc`. */
        if (header.type >= RECORD_FIRST_OF_SIMPLEPERF)
            framer->skipped = (uint64_t)header.misc << 16;
        read_simpleperf_record(session, header.type, &body);
    }
    if (body.failed)
        troubles_add(&session->troubles, TROUBLE_MALFORMED_RECORD, 1);
}

static void read_record(struct record_stream *stream, struct framer *framer,
                        const uint8_t *record) {
    if (record_header(record).type < RECORD_FIRST_OF_RECORDER)
        perf_session_take(stream->session, record, framer->chunk);
    else
        read_recorder_record(stream, framer, record);
}

static void unpack(struct record_stream *stream, struct cursor packed) {
    if (!stream->decoder)
        stream->decoder = memory_check(ZSTD_createDStream());
    struct framer *framer = &stream->unpacked;
    ZSTD_inBuffer in = {packed.at, packed.left};
    ZSTD_outBuffer out;
    stream->packed_bytes += packed.left;
    do {
        out.pos = 0;
        out.dst = framer_room(framer, &stream->session->order, &out.size);
        bool has_failed = ZSTD_isError(ZSTD_decompressStream(stream->decoder, &out, &in));
        framer->chunk->size += out.pos;
        for (const uint8_t *record; (record = next_record(stream, framer));)
            read_record(stream, framer, record);
        if (has_failed || packed.failed)
            stream->damage = "A compressed record cannot be unpacked, so the file is damaged.";
        stream->unpacked_bytes += out.pos;
        if (stream->unpacked_bytes > FREE_UNPACKED_BYTES + LARGEST_RATIO * stream->packed_bytes)
            stream->damage = "Its compressed records expand more than 5,000 times, which is the "
                             "limit. Record without -z.";
    } while (!stream->damage && (in.pos < in.size || out.pos == out.size));
}

uint8_t *record_stream_room(struct record_stream *stream, size_t *room) {
    return framer_room(&stream->plain, &stream->session->order, room);
}

bool record_stream_commit(struct record_stream *stream, size_t size) {
    stream->plain.chunk->size += size;
    for (const uint8_t *record; (record = next_record(stream, &stream->plain));) {
        uint32_t type = record_header(record).type;
        struct cursor body = record_body(record);
        if (type == RECORD_COMPRESSED)
            unpack(stream, body);
        else if (type == RECORD_COMPRESSED_SIZED)
            unpack(stream, cursor_part(&body, cursor_u64(&body)));
        else
            read_record(stream, &stream->plain, record);
    }
    return !stream->damage;
}

bool record_stream_finish(struct record_stream *stream, const char *cut, struct error *error) {
    struct perf_session *session = stream->session;
    perf_session_finish(session);
    if (stream->damage)
        cut = stream->damage;
    else if (!cut && (unframed_size(&stream->plain) || unframed_size(&stream->unpacked) ||
                      stream->plain.skipped || stream->joined.size))
        cut = "The recording ends inside a record.";
    else if (!cut && !session->attrs.count)
        cut = "The recording ends before it lists its events.";
    if (!cut)
        return true;
    if (tally_is_empty(&session->tally))
        return error_set(error, "no sample can be read. %s Copy or record it again.", cut);
    health_add(&session->profile->health, "truncated", SEVERITY_LOSS, 1,
               "%s The samples up to there are shown. For the rest, copy or record it again.", cut);
    return true;
}
