/* What `perf record -o -` writes: a short header, and then everything as records. */
#include "readers/format.h"
#include "readers/perf/stream.h"

struct pipe_reader {
    struct perf_session *session;
    struct record_stream *stream;
    size_t header_left;
    bool has_stopped;
};

static bool recognise(const uint8_t *head, size_t size, bool is_all) {
    return size >= PERF_PIPE_HEADER_BYTES && memcmp(head, PERF_MAGIC, PERF_MAGIC_BYTES) == 0 &&
           load_u64(head + PERF_MAGIC_BYTES) == PERF_PIPE_HEADER_BYTES;
}

static void *open_reader(const struct read_context *context) {
    struct pipe_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->session = perf_session_create(context->profile, context->binaries, IMAGES_RECORDED);
    reader->stream = record_stream_create(reader->session);
    reader->header_left = PERF_PIPE_HEADER_BYTES;
    host_note_input(&reader->session->images->provenance, context->path);
    return reader;
}

static bool feed(void *state, const uint8_t *bytes, size_t size, struct error *error) {
    struct pipe_reader *reader = state;
    size_t done = MIN(size, reader->header_left);
    reader->header_left -= done;
    for (size_t room; done < size && !reader->has_stopped; done += room) {
        uint8_t *place = record_stream_room(reader->stream, &room);
        room = MIN(room, size - done);
        memcpy(place, bytes + done, room);
        reader->has_stopped = !record_stream_commit(reader->stream, room);
    }
    perf_session_publish(reader->session);
    return true;
}

static bool finish(void *state, struct error *error) {
    struct pipe_reader *reader = state;
    return record_stream_finish(reader->stream, NULL, error);
}

static void close_reader(void *state) {
    struct pipe_reader *reader = state;
    record_stream_free(reader->stream);
    perf_session_free(reader->session);
    free(reader);
}

const struct format perf_pipe_format = {
    .name = "perf-pipe",
    .recognise = recognise,
    .open = open_reader,
    .feed = feed,
    .finish = finish,
    .close = close_reader,
};
