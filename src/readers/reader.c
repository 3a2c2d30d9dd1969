#include "readers/reader.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "readers/unwrap.h"

/* Those with a magic number come first, and then the stricter before the looser. */
static const struct format *const formats[] = {
    &perf_data_format, &perf_pipe_format, &simpleperf_trace_format, &gmon_format,
    &pprof_format,     &perfetto_format,  &perf_script_format,      &folded_format,
};

struct reader {
    const struct read_context *context;
    int file_fd, spool_fd;
    struct buffer magic; /* until it is known whether the input is compressed */
    bool is_wrapping_known, is_stopped;
    struct unwrap *unwrap;
    struct buffer head; /* until the format is known */
    const struct format *format;
    void *state;
    uint64_t fed_bytes;
};

struct reader *reader_open(const struct read_context *context, int file_fd) {
    struct reader *reader = memory_zeroed(1, sizeof *reader);
    *reader = (struct reader){context, file_fd, -1};
    return reader;
}

void reader_close(struct reader *reader) {
    if (!reader)
        return;
    if (reader->state)
        reader->format->close(reader->state);
    if (reader->spool_fd >= 0)
        close(reader->spool_fd);
    unwrap_close(reader->unwrap);
    buffer_free(&reader->magic);
    buffer_free(&reader->head);
    free(reader);
}

static bool reads_input_itself(const struct reader *reader) {
    return reader->format && reader->format->read_whole && reader->file_fd >= 0 && !reader->unwrap;
}

bool reader_wants_bytes(const struct reader *reader) {
    return !reader->is_stopped && !reads_input_itself(reader);
}

static bool pass_on(struct reader *reader, const uint8_t *bytes, size_t size, struct error *error) {
    if (!size || reads_input_itself(reader))
        return true;
    if (reader->state)
        return reader->format->feed(reader->state, bytes, size, error);
    if (reader->spool_fd < 0 && (reader->spool_fd = file_open_scratch(error)) < 0)
        return false;
    return file_write_all(reader->spool_fd, bytes, size) ||
           error_from_errno(error, "cannot copy it to a temporary file");
}

static bool refuse(const struct buffer *head, struct error *error) {
    static const struct {
        const char *magic, *what;
    } others[] = {
        {"\177ELF", "an ELF file, not a profile. To profile a program, put -- before it; to name "
                    "frames from it, pass it to --symbols"},
        {"PK\3\4", "a zip archive, not a profile. Unpack it first; an APK goes to --symbols"},
        {"\3757zXZ", "compressed with xz. Decompress it first: only gzip and zstd are unwrapped"},
        {"\xff\xfe", "UTF-16 text. Save it as UTF-8"},
        {"\xfe\xff", "UTF-16 text. Save it as UTF-8"},
        {"JAVA PROFILE", "a Java heap dump, which stacktop does not read"},
        {"heap profile:", "a heap profile in pprof's older text format. Convert it: go tool pprof "
                          "-proto PROGRAM FILE > new.pprof"},
        {"# tracer:", "systrace text, which stacktop does not read. Record a Perfetto trace"},
        {"Nettrace", "a .NET nettrace file, which stacktop does not read"},
    };
    if (!head->size)
        return error_set(error, "it is empty");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (head->size >= strlen(others[i].magic) &&
            memcmp(head->bytes, others[i].magic, strlen(others[i].magic)) == 0)
            return error_set(error, "it is %s", others[i].what);
    return error_set(
        error, "it is not a profile that stacktop knows. It reads Perfetto traces, perf.data, "
               "simpleperf traces, pprof, gmon.out, folded stacks and perf script text");
}

static bool recognise(struct reader *reader, bool is_all, struct error *error) {
    struct buffer *head = &reader->head;
    size_t size = MIN(head->size, FORMAT_HEAD_BYTES);
    for (size_t i = 0; size && !reader->format && i < COUNT_OF(formats); i++)
        if (formats[i]->recognise(head->bytes, size, is_all && size == head->size))
            reader->format = formats[i];
    if (!reader->format)
        return (!is_all && size < FORMAT_HEAD_BYTES) || refuse(head, error);
    reader->context->profile->format = reader->format->name;
    if (reader->format->open)
        reader->state = reader->format->open(reader->context);
    bool passed = pass_on(reader, head->bytes, head->size, error);
    buffer_free(head);
    return passed;
}

static bool feed_plain(struct reader *reader, const uint8_t *bytes, size_t size,
                       struct error *error) {
    if (!reader->format) {
        size_t taken = MIN(size, FORMAT_HEAD_BYTES - reader->head.size);
        buffer_append(&reader->head, bytes, taken);
        if (reader->head.size < FORMAT_HEAD_BYTES)
            return true;
        if (!recognise(reader, false, error))
            return false;
        bytes += taken;
        size -= taken;
    }
    return pass_on(reader, bytes, size, error);
}

static bool feed_wrapped(struct reader *reader, const uint8_t *bytes, size_t size,
                         struct error *error) {
    const struct read_context *context = reader->context;
    unwrap_give(reader->unwrap, bytes, size);
    while (!reader->is_stopped) {
        const uint8_t *piece;
        size_t piece_size;
        struct error cause;
        enum unwrap_result result = unwrap_next(reader->unwrap, &piece, &piece_size, &cause);
        if (result == UNWRAP_NEEDS_INPUT)
            break;
        if (result == UNWRAP_TOO_LARGE ||
            (result == UNWRAP_DAMAGED && !piece_size && !reader->format && !reader->head.size))
            return error_set(error, "%s", cause.message);
        if (!feed_plain(reader, piece, piece_size, error))
            return false;
        if (result == UNWRAP_DAMAGED)
            health_add(&context->profile->health, "truncated", SEVERITY_LOSS, 1,
                       "The file is read only up to where %s. Copy it again from its source.",
                       cause.message);
        reader->is_stopped =
            result == UNWRAP_DAMAGED || !context->pause(context->owner, reader->fed_bytes, 0);
    }
    return true;
}

static bool feed_known(struct reader *reader, const uint8_t *bytes, size_t size,
                       struct error *error) {
    return (reader->unwrap ? feed_wrapped : feed_plain)(reader, bytes, size, error);
}

bool reader_feed(struct reader *reader, const uint8_t *bytes, size_t size, struct error *error) {
    reader->fed_bytes += size;
    if (!reader->is_wrapping_known) {
        size_t taken = MIN(size, UNWRAP_MAGIC_BYTES - reader->magic.size);
        buffer_append(&reader->magic, bytes, taken);
        if (reader->magic.size < UNWRAP_MAGIC_BYTES)
            return true;
        reader->is_wrapping_known = true;
        reader->unwrap = unwrap_open(reader->magic.bytes, reader->magic.size);
        if (!feed_known(reader, reader->magic.bytes, reader->magic.size, error))
            return false;
        bytes += taken;
        size -= taken;
    }
    return feed_known(reader, bytes, size, error);
}

bool reader_idle(struct reader *reader, struct error *error) {
    return reader->format || recognise(reader, false, error);
}

static bool read_whole(struct reader *reader, struct error *error) {
    int fd = reads_input_itself(reader) ? reader->file_fd : reader->spool_fd;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_from_errno(error, "cannot read it");
    return reader->format->read_whole(reader->context, fd, (uint64_t)status.st_size, error);
}

static bool is_empty(const struct profile *profile) {
    vector_each (table, &profile->tables)
        if ((*table)->rows.count)
            return false;
    const struct timeline *timeline = &profile->timeline;
    return !timeline->slice_count && !timeline->sched_switch_count && !timeline->logs.count &&
           (!timeline->counter_value_count || profile->tables.count);
}

bool reader_finish(struct reader *reader, struct error *error) {
    struct profile *profile = reader->context->profile;
    bool is_cut = reader->unwrap && !reader->is_stopped && unwrap_is_cut(reader->unwrap);
    if (!reader->is_wrapping_known)
        buffer_append(&reader->head, reader->magic.bytes, reader->magic.size);
    bool is_read =
        (reader->format || (recognise(reader, true, error) && reader->format)) &&
        (reader->state ? reader->format->finish(reader->state, error) : read_whole(reader, error));
    if (!is_read)
        return is_cut && error_prefix(error, "its compressed data is cut short");
    if (is_cut && !health_count(&profile->health, "truncated"))
        health_add(&profile->health, "truncated", SEVERITY_LOSS, 1,
                   "The compressed file is cut short, so its end is missing. Copy it again from "
                   "its source.");
    if (is_empty(profile) && !health_count(&profile->health, "empty-capture"))
        health_add(
            &profile->health, "empty-capture", SEVERITY_LOSS, 1,
            "The capture holds no samples, allocations or events. The target may have been idle, "
            "have ended at once, or not have been found under that name.");
    return true;
}
