/* A Perfetto trace that opens named anywhere. A whole trace keeps every packet that it had, and
 * gains the names that were found. Anything else is written anew, from what the query selects. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analysis/extract.h"
#include "base/file.h"
#include "export/export.h"
#include "export/perfetto_sequence.h"
#include "export/perfetto_writer.h"
#include "readers/perfetto/framing.h"
#include "readers/unwrap.h"

enum {
    PIECE_BYTES = 1 << 20,
    FIRST_SEQUENCE_ID = 2
};

/* Packets that follow a cut one would be taken for its rest, so only whole ones are copied. */
static void copy_whole_packets(struct buffer *pending, const uint8_t *bytes, size_t size,
                               FILE *out) {
    buffer_append(pending, bytes, size);
    size_t whole = pending->size ? framing_whole_size(pending->bytes, pending->size) : 0;
    if (whole)
        fwrite(pending->bytes, 1, whole, out);
    buffer_consume(pending, whole);
}

static bool copy_trace(const char *path, FILE *out, struct error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(error, "cannot read %s again", path);
    struct buffer input = {0}, pending = {0};
    struct unwrap *unwrap = NULL;
    ssize_t count;
    for (bool is_first = true;
         (count = read(fd, buffer_reserve(&input, PIECE_BYTES), PIECE_BYTES)) > 0;
         is_first = false) {
        const uint8_t *piece = input.bytes;
        size_t size = (size_t)count;
        unwrap = is_first ? unwrap_open(piece, size) : unwrap;
        if (!unwrap) {
            copy_whole_packets(&pending, piece, size, out);
            continue;
        }
        unwrap_give(unwrap, piece, size);
        while (unwrap_next(unwrap, &piece, &size, NULL) == UNWRAP_PIECE)
            copy_whole_packets(&pending, piece, size, out);
    }
    bool is_damaged = pending.size && framing_next(pending.bytes, pending.size,
                                                   &(struct framed_packet){0}) == FRAMING_INVALID;
    bool is_copied = count == 0 || error_from_errno(error, "cannot read %s again", path);
    if (is_damaged)
        is_copied = error_set(error,
                              "%s is damaged part way, so it cannot be copied whole; add --from "
                              "1ns to write its samples anew",
                              path);
    unwrap_close(unwrap);
    buffer_free(&input);
    buffer_free(&pending);
    close(fd);
    return is_copied;
}

static void append_found_names(const struct profile *profile, struct buffer *out) {
    struct perfetto_symbols symbols = {0};
    for (frame_id id = 1; id < profile->stacks.frames.count; id++) {
        const struct frame *frame = &profile->stacks.frames.items[id];
        bool was_found = profile->stacks.modules.items[frame->module].symbols == SYMBOLS_FOUND ||
                         frame->flags & FRAME_JAVA;
        if (frame->location_count && was_found && !(frame->flags & FRAME_KERNEL))
            vector_push(&symbols.waiting, id);
    }
    perfetto_symbols_write(&symbols, profile, out);
    perfetto_symbols_free(&symbols);
}

static bool asks_for_everything(const struct query *query) {
    struct query selecting = *query;
    selecting.metric = selecting.slice_key = NULL;
    selecting.skip_allocator = selecting.show_interpreter = false;
    struct buffer arguments = {0};
    query_append_arguments(&arguments, &selecting);
    bool is_whole = !arguments.size;
    buffer_free(&arguments);
    return is_whole;
}

static bool append_selection(const struct export_request *request, struct buffer *out,
                             struct error *error) {
    struct profile *part = extract_run(session_analysis(request->session), request->query, error);
    if (!part)
        return false;
    struct perfetto_writer *writer = perfetto_writer_create(
        part, (struct perfetto_writer_setup){FIRST_SEQUENCE_ID, .compresses = true});
    perfetto_writer_write(writer, out);
    perfetto_writer_free(writer);
    profile_free(part);
    return true;
}

static bool write_perfetto(const struct export_request *request, FILE *out, struct error *error) {
    struct analysis *analysis = session_analysis(request->session);
    const struct profile *profile = analysis_profile(analysis);
    const char *path = session_path(request->session);
    if (analysis_before(analysis))
        return error_set(
            error, "a Perfetto trace cannot hold a difference: use html, svg, pprof or folded");
    struct buffer packets = {0};
    bool is_written;
    if (strcmp(profile->format, "perfetto") != 0 || !asks_for_everything(request->query)) {
        is_written = append_selection(request, &packets, error);
    } else if (strcmp(path, "-") == 0 || !file_is_regular(path)) {
        is_written = error_set(
            error, "a trace that came through a pipe cannot be copied: save it to a file first");
    } else {
        is_written = copy_trace(path, out, error);
        append_found_names(profile, &packets);
    }
    if (is_written && packets.size)
        fwrite(packets.bytes, 1, packets.size, out);
    buffer_free(&packets);
    return is_written;
}

const struct exporter perfetto_exporter = {"perfetto", ".pftrace",
                                           "a Perfetto trace, with the names that were found", true,
                                           write_perfetto};
