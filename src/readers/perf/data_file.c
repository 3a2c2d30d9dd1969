/* perf.data as perf and simpleperf leave it: a header, the events, the records, and last the
 * feature sections, which are read first because they hold the build ids and symbols. */
#include "base/file.h"
#include "readers/format.h"
#include "readers/perf/features.h"
#include "readers/perf/stream.h"

#define SWAPPED_MAGIC "2ELIFREP"

enum {
    LARGEST_SECTION = 1 << 30,
    MOST_EVENT_IDS = 16 << 20,
    BYTES_BETWEEN_PAUSES = 2 << 20,
};

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[PERF_MAGIC_BYTES];
    uint64_t size, attr_entry_size;
    struct section attrs, data, event_types;
    uint8_t features[FEATURE_COUNT / 8];
};

struct data_file {
    const struct read_context *context;
    int fd;
    uint64_t size;
    struct file_header header;
    struct perf_session *session;
    const char *cut; /* why the file is known to be incomplete */
};

static bool recognise(const uint8_t *head, size_t size, bool is_all) {
    if (size < PERF_PIPE_HEADER_BYTES)
        return false;
    return memcmp(head, SWAPPED_MAGIC, PERF_MAGIC_BYTES) == 0 ||
           (memcmp(head, PERF_MAGIC, PERF_MAGIC_BYTES) == 0 &&
            load_u64(head + PERF_MAGIC_BYTES) != PERF_PIPE_HEADER_BYTES);
}

static bool is_within(const struct data_file *file, struct section section) {
    return section.offset <= file->size && section.size <= file->size - section.offset;
}

/* The cursor has failed when the section is not in the file. */
static struct cursor read_section(const struct data_file *file, struct section section,
                                  struct buffer *storage) {
    if (!is_within(file, section) || section.size > LARGEST_SECTION)
        return (struct cursor){.failed = true};
    uint8_t *bytes = buffer_reserve(storage, section.size + 1);
    if (file_read_at(file->fd, bytes, section.size, section.offset) != (ssize_t)section.size)
        return (struct cursor){.failed = true};
    return (struct cursor){bytes, section.size};
}

static struct section take_section(struct cursor *cursor) {
    uint64_t offset = cursor_u64(cursor);
    return (struct section){offset, cursor_u64(cursor)};
}

static bool read_header(struct data_file *file, struct error *error) {
    struct file_header *header = &file->header;
    ssize_t size = file_read_at(file->fd, header, sizeof *header, 0);
    if (size < 0)
        return error_from_errno(error, "cannot read it");
    if (memcmp(header->magic, SWAPPED_MAGIC, PERF_MAGIC_BYTES) == 0)
        return error_set(error, "it was recorded on a big-endian machine, whose perf.data is not "
                                "read. Open the text that `perf script` makes of it.");
    if (size != sizeof *header)
        return error_set(error, "it is cut short inside its perf.data header. Copy it again.");
    return true;
}

static bool read_events(struct data_file *file, struct error *error) {
    uint64_t entry_size = file->header.attr_entry_size, id_count = 0;
    if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
        file->header.attrs.size < entry_size)
        return error_set(error, "its perf.data header lists no events, so it is damaged. Copy or "
                                "record it again.");
    if (file->header.attrs.size / entry_size > TALLY_MOST_EVENTS)
        return error_set(error, "it lists more than %d events. Record fewer.", TALLY_MOST_EVENTS);
    struct buffer entry_storage = {0}, id_storage = {0};
    struct cursor entries = read_section(file, file->header.attrs, &entry_storage);
    while (entries.left >= entry_size && !entries.failed) {
        struct cursor attr = cursor_part(&entries, entry_size - sizeof(struct section));
        struct cursor ids = read_section(file, take_section(&entries), &id_storage);
        id_count += ids.left / sizeof(uint64_t);
        entries.failed |= ids.failed || id_count > MOST_EVENT_IDS ||
                          !record_stream_add_event(file->session, attr, ids);
    }
    buffer_free(&entry_storage);
    buffer_free(&id_storage);
    return !entries.failed ||
           error_set(error, "its list of events is cut short or damaged. Copy or record it again.");
}

static bool has_feature(const struct data_file *file, unsigned feature) {
    return file->header.features[feature / 8] >> feature % 8 & 1;
}

/* A table after the records has an entry for each feature, in order. */
static void read_features(struct data_file *file) {
    struct section entry = {file->header.data.offset + file->header.data.size, sizeof entry};
    struct buffer storage = {0};
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!has_feature(file, feature))
            continue;
        struct cursor fields = read_section(file, entry, &storage);
        struct section section = take_section(&fields);
        entry.offset += sizeof entry;
        if (fields.failed || !is_within(file, section))
            file->cut = "The file is cut short after its records, where its build ids and symbols "
                        "were.";
        else if (features_is_wanted(feature))
            features_read(file->session, feature, read_section(file, section, &storage));
    }
    buffer_free(&storage);
}

static void describe_recording(struct data_file *file) {
    struct images *images = file->session->images;
    host_note_input(&images->provenance, file->context->path);
    for (unsigned feature = FEATURE_FIRST_OF_SIMPLEPERF; feature < FEATURE_COUNT; feature++)
        images->is_simpleperf |= has_feature(file, feature);
    struct section *data = &file->header.data;
    /* perf states the size of the records only when it ends. */
    if (!data->size)
        file->cut = "perf was killed before it finished the file, or is still writing it.";
    else if (!is_within(file, *data))
        file->cut = "The file is cut short among its records, and has lost the build ids and "
                    "symbols at its end.";
    if (file->cut)
        data->size = file->size - MIN(data->offset, file->size);
    else
        read_features(file);
}

static bool read_records(struct data_file *file, struct record_stream *stream,
                         struct error *error) {
    const struct read_context *context = file->context;
    struct section data = file->header.data;
    for (uint64_t done = 0, next_pause = BYTES_BETWEEN_PAUSES; done < data.size;) {
        size_t room;
        uint8_t *place = record_stream_room(stream, &room);
        ssize_t size =
            file_read_at(file->fd, place, MIN(room, data.size - done), data.offset + done);
        if (size < 0)
            return error_from_errno(error, "cannot read it");
        if (!size)
            file->cut = "The file shrank while it was being read.";
        if (!size || !record_stream_commit(stream, (size_t)size))
            break;
        done += (uint64_t)size;
        if (done < next_pause)
            continue;
        next_pause = done + BYTES_BETWEEN_PAUSES;
        perf_session_publish(file->session);
        if (!context->pause(context->owner, done, data.size))
            return true;
    }
    return record_stream_finish(stream, file->cut, error);
}

static bool read_whole(const struct read_context *context, int fd, uint64_t size,
                       struct error *error) {
    struct data_file file = {.context = context, .fd = fd, .size = size};
    file.session = perf_session_create(context->profile, context->binaries, IMAGES_RECORDED);
    struct record_stream *stream = record_stream_create(file.session);
    bool is_read = read_header(&file, error) && read_events(&file, error);
    if (is_read) {
        describe_recording(&file);
        is_read = read_records(&file, stream, error);
    }
    record_stream_free(stream);
    perf_session_free(file.session);
    return is_read;
}

const struct format perf_data_format = {
    .name = "perf.data",
    .recognise = recognise,
    .read_whole = read_whole,
};
