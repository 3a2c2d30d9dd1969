/* Writes a profile as Perfetto trace packets, a little at a time while it grows: process and thread
 * names, stacks with their names, every table of samples, heap dumps, findings and facts. Frames
 * that are named after they were written follow as ModuleSymbols. Only the profile's owner may
 * call. Each function appends whole, framed packets to `out`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "model/profile.h"

/* A writer uses this many sequence ids, from its first on. */
enum {
    PERFETTO_WRITER_SEQUENCES = 256
};

struct perfetto_writer_setup {
    uint32_t first_sequence_id; /* above 1 */
    int64_t clock_offset_ns;    /* added to the profile's times, to give the trace's boot time */
    /* Packs large batches with zlib. */
    bool compresses;
};

struct perfetto_writer;

/* The profile must outlive the writer. */
struct perfetto_writer *perfetto_writer_create(struct profile *profile,
                                               struct perfetto_writer_setup setup);
void perfetto_writer_free(struct perfetto_writer *writer);

/* Writes whatever is new since the last call. A heap dump is an entry of `heap_dumps` and the rows
 * of the heap tables that have its time and process; add both before calling. */
void perfetto_writer_write(struct perfetto_writer *writer, struct buffer *out);
/* The same, and then drops the profile's rows and dumps, so that a recorder's memory stays flat. */
void perfetto_writer_drain(struct perfetto_writer *writer, struct buffer *out);

struct memory_reading {
    int64_t time_ns, pid, rss_bytes, swap_bytes;
};

void perfetto_writer_write_memory(struct perfetto_writer *writer, struct memory_reading reading,
                                  struct buffer *out);

/* These need no writer. A finding's count adds to that of earlier ones with its id and message. */
void perfetto_write_finding(const struct finding *finding, struct buffer *out);
void perfetto_write_fact(const char *key, const char *value, struct buffer *out);
/* This machine's clocks as they are now, which is how a local capture starts. */
void perfetto_write_clocks(struct buffer *out);
