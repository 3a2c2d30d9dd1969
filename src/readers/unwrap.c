#include "readers/unwrap.h"

#define ZLIB_CONST
#include <string.h>
#include <zlib.h>
#include <zstd.h>

/* Profiles shrink 3 to 50 times. Only an input that is both large and far beyond that is refused.
 */
enum {
    PIECE_BYTES = 1 << 20,
    FREE_OUTPUT_BYTES = 256 << 20,
    LARGEST_RATIO = 500
};

struct unwrap {
    z_stream gzip;
    ZSTD_DStream *zstd; /* NULL for gzip */
    ZSTD_inBuffer input;
    bool is_inside, may_have_output;
    uint64_t taken_bytes, made_bytes;
    uint8_t piece[PIECE_BYTES];
};

struct unwrap *unwrap_open(const uint8_t *head, size_t size) {
    if (size < UNWRAP_MAGIC_BYTES)
        return NULL;
    bool is_gzip = memcmp(head, "\x1f\x8b\x08", 3) == 0;
    bool is_skippable_frame = (head[0] & 0xf0) == 0x50 && memcmp(head + 1, "\x2a\x4d\x18", 3) == 0;
    if (!is_gzip && !is_skippable_frame && memcmp(head, "\x28\xb5\x2f\xfd", 4) != 0)
        return NULL;
    struct unwrap *unwrap = memory_zeroed(1, sizeof *unwrap);
    if (is_gzip)
        memory_check(inflateInit2(&unwrap->gzip, MAX_WBITS + 16) == Z_OK ? unwrap : NULL);
    else
        unwrap->zstd = memory_check(ZSTD_createDStream());
    return unwrap;
}

void unwrap_close(struct unwrap *unwrap) {
    if (unwrap && unwrap->zstd)
        ZSTD_freeDStream(unwrap->zstd);
    else if (unwrap)
        inflateEnd(&unwrap->gzip);
    free(unwrap);
}

void unwrap_give(struct unwrap *unwrap, const uint8_t *bytes, size_t size) {
    unwrap->input = (ZSTD_inBuffer){bytes, size};
}

static bool expand_zstd(struct unwrap *unwrap, size_t *size, struct error *error) {
    ZSTD_outBuffer output = {unwrap->piece, PIECE_BYTES};
    size_t result = ZSTD_decompressStream(unwrap->zstd, &output, &unwrap->input);
    *size = output.pos;
    unwrap->is_inside = result != 0;
    return !ZSTD_isError(result) ||
           error_set(error, "its zstd data is damaged (%s)", ZSTD_getErrorName(result));
}

static bool expand_gzip(struct unwrap *unwrap, size_t *size, struct error *error) {
    z_stream *stream = &unwrap->gzip;
    const uint8_t *start = unwrap->input.src;
    if (!unwrap->is_inside)
        inflateReset(stream);
    stream->next_in = start + unwrap->input.pos;
    stream->avail_in = (uInt)MIN(unwrap->input.size - unwrap->input.pos, PIECE_BYTES);
    stream->next_out = unwrap->piece;
    stream->avail_out = PIECE_BYTES;
    int result = inflate(stream, Z_NO_FLUSH);
    unwrap->input.pos = (size_t)(stream->next_in - start);
    *size = PIECE_BYTES - stream->avail_out;
    unwrap->is_inside = result != Z_STREAM_END;
    return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR ||
           error_set(error, "its gzip data is damaged (%s)",
                     stream->msg ? stream->msg : zError(result));
}

enum unwrap_result unwrap_next(struct unwrap *unwrap, const uint8_t **piece, size_t *size,
                               struct error *error) {
    *piece = unwrap->piece;
    *size = 0;
    if (unwrap->input.pos == unwrap->input.size && !unwrap->may_have_output)
        return UNWRAP_NEEDS_INPUT;
    size_t start = unwrap->input.pos;
    bool is_sound = (unwrap->zstd ? expand_zstd : expand_gzip)(unwrap, size, error);
    unwrap->may_have_output = unwrap->is_inside && *size == PIECE_BYTES;
    unwrap->taken_bytes += unwrap->input.pos - start;
    unwrap->made_bytes += *size;
    if (unwrap->made_bytes > FREE_OUTPUT_BYTES &&
        unwrap->made_bytes / LARGEST_RATIO > unwrap->taken_bytes) {
        error_set(error,
                  "it expands more than %d times, which is past the limit; if it is a real "
                  "profile, decompress it first",
                  LARGEST_RATIO);
        return UNWRAP_TOO_LARGE;
    }
    return is_sound ? UNWRAP_PIECE : UNWRAP_DAMAGED;
}

bool unwrap_is_cut(const struct unwrap *unwrap) {
    return unwrap->is_inside;
}
