/* One simpleperf recording, turned into packets on the trace's clock. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/android/session.h"
#include "export/perfetto_writer.h"
#include "readers/format.h"
#include "symbols/binaries.h"

static bool write_to_scratch(void *context, const void *bytes, size_t size, struct error *error) {
    return file_write_all(*(int *)context, bytes, size) ||
           error_from_errno(error, "cannot keep simpleperf's recording in TMPDIR");
}

static bool never_pause(void *owner, uint64_t done_bytes, uint64_t total_bytes) {
    return true;
}

/* A recording that cannot be read costs only itself. */
static void read_recording(struct profile *profile, int fd, uint64_t size) {
    struct binaries *binaries = binaries_create();
    struct read_context context = {
        .profile = profile, .path = "perf.data", .binaries = binaries, .pause = never_pause};
    struct error error;
    if (!perf_data_format.read_whole(&context, fd, size, &error))
        health_add(&profile->health, "segment-unreadable", SEVERITY_LOSS, 1,
                   "A simpleperf recording could not be read (%s). Record again.", error.message);
    binaries_free(binaries);
    /* One quiet segment does not make an empty capture. */
    health_remove(&profile->health, "empty-capture");
}

static void write_profile(struct session *session, struct profile *profile,
                          struct buffer *packets) {
    vector_each (table, &profile->tables)
        session->simpleperf.sample_count += (int64_t)(*table)->rows.count;
    struct perfetto_writer *writer = perfetto_writer_create(
        profile, (struct perfetto_writer_setup){recorder_claim_sequences(session->recorder),
                                                perfetto_clock_offset_ns(session), true});
    perfetto_writer_write(writer, packets);
    perfetto_writer_free(writer);
}

bool simpleperf_convert_segment(struct session *session, int64_t gap_ns, struct buffer *packets,
                                struct error *error) {
    int fd = file_open_scratch(error);
    if (fd < 0)
        return false;
    struct phone_file file = {memory_format("%s/cpu-%" PRId64 ".data", session->phone.folder,
                                            session->simpleperf.segment)};
    bool ok = phone_read_on(&session->phone, &file, write_to_scratch, &fd, error);
    if (ok) {
        struct profile *profile = profile_create();
        session->simpleperf.recording_bytes = (int64_t)file.offset;
        read_recording(profile, fd, file.offset);
        health_add(&profile->health, "recording-gaps", SEVERITY_NOTE, gap_ns / NS_PER_MS,
                   "Milliseconds that were not sampled, between simpleperf's live segments. Raise "
                   "--segment, or use 'stacktop record', which has no gaps.");
        write_profile(session, profile, packets);
        profile_free(profile);
    }
    phone_file_free(&file);
    close(fd);
    return ok;
}
