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
    /* Even those of frames with no name, which would tell a reader where the kernel is loaded. */
    bool hides_kernel_addresses;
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

/* For a recorder that empties the profile's callsites, after a drain and with no heap dumps. */
void perfetto_writer_forget_callsites(struct perfetto_writer *writer);
/* Frees the running totals of a process whose last heap dump has been written. */
void perfetto_writer_end_process(struct perfetto_writer *writer, process_id process);

enum trace_boundary {
    TRACE_START,
    TRACE_END,
};

/* Marks where the capture's span starts or ends, once for a trace. */
void perfetto_write_boundary(enum trace_boundary boundary, int64_t time_ns, struct buffer *out);
