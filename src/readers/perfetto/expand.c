#include "readers/perfetto/expand.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "readers/perfetto/framing.h"

enum {
    USUAL_RATIO = 4,
    LARGEST_RATIO = 1100, /* a little more than zlib can reach */
};

/* Makes room for more output, and returns how much there is: 0 at the limit. */
static size_t make_room(struct compressed_packets *compressed) {
    struct buffer *out = &compressed->expanded;
    size_t allowed =
        MIN(FRAMING_LARGEST_PACKET, (uint64_t)compressed->size * LARGEST_RATIO) - out->size;
    size_t wanted = MIN(MAX(out->size, USUAL_RATIO * compressed->size + 64), allowed);
    buffer_reserve(out, wanted);
    return wanted;
}

static bool expand_zlib(struct compressed_packets *compressed) {
    struct buffer *out = &compressed->expanded;
    z_stream stream = {.next_in = compressed->bytes, .avail_in = (uInt)compressed->size};
    memory_check(inflateInit(&stream) == Z_OK ? &stream : NULL);
    int result = Z_OK;
    while (result == Z_OK && (stream.avail_out = (uInt)make_room(compressed))) {
        stream.next_out = out->bytes + out->size;
        result = inflate(&stream, Z_NO_FLUSH);
        out->size = stream.total_out;
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END;
}

static bool expand_zstd(struct compressed_packets *compressed) {
    struct buffer *out = &compressed->expanded;
    ZSTD_DStream *stream = memory_check(ZSTD_createDStream());
    ZSTD_inBuffer input = {compressed->bytes, compressed->size};
    size_t result = 1;
    for (bool has_more = true; has_more;) {
        size_t room = make_room(compressed);
        ZSTD_outBuffer output = {out->bytes, out->size + room, out->size};
        result = ZSTD_decompressStream(stream, &output, &input);
        out->size = output.pos;
        has_more = room && !ZSTD_isError(result) &&
                   (input.pos < input.size || (result && output.pos == output.size));
    }
    ZSTD_freeDStream(stream);
    return result == 0 && input.pos == input.size;
}

void expand_packets(struct compressed_packets *compressed) {
    if (compressed->is_tried)
        return;
    compressed->is_tried = true;
    compressed->is_expanded =
        compressed->is_zstd ? expand_zstd(compressed) : expand_zlib(compressed);
}
