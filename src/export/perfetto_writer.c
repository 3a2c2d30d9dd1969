#include "export/perfetto_writer.h"

#include <string.h>
#include <zlib.h>

#include "base/numbers.h"
#include "export/perfetto_heap.h"
#include "export/perfetto_samples.h"
#include "readers/perfetto/framing.h"

enum {
    SERVICE_SEQUENCE_ID = 1,
    /* Offsets from the writer's first sequence id. */
    NAMES_SEQUENCE = 0,
    HEAP_SEQUENCE,
    FIRST_SAMPLES_SEQUENCE,
};

enum {
    /* A smaller batch saves too little to be worth a compressor's start. */
    LEAST_COMPRESSED_BYTES = 2 << 10,
    FULL_BATCH_BYTES = 256 << 10,
};

struct written_thread {
    bool is_written;
    process_id process;
    string_id name, process_name;
};

struct perfetto_writer {
    struct profile *profile;
    struct perfetto_writer_setup setup;
    struct perfetto_symbols symbols;
    struct perfetto_heap heap;
    VECTOR(struct perfetto_samples) streams;
    struct buffer batch;
    /* What the trace already says. */
    VECTOR(struct written_thread) threads;
    vector_u32 fact_values;
    findings health;
};

static struct perfetto_sequence new_sequence(struct perfetto_writer *writer, size_t offset) {
    return (struct perfetto_sequence){writer->profile, &writer->symbols,
                                      writer->setup.first_sequence_id + (uint32_t)offset,
                                      writer->setup.hides_kernel_addresses};
}

struct perfetto_writer *perfetto_writer_create(struct profile *profile,
                                               struct perfetto_writer_setup setup) {
    struct perfetto_writer *writer = memory_zeroed(1, sizeof *writer);
    writer->profile = profile;
    writer->setup = setup;
    writer->heap.sequence = new_sequence(writer, HEAP_SEQUENCE);
    writer->heap.clock_offset_ns = setup.clock_offset_ns;
    return writer;
}

void perfetto_writer_free(struct perfetto_writer *writer) {
    if (!writer)
        return;
    vector_each (stream, &writer->streams)
        perfetto_samples_free(stream);
    vector_free(&writer->streams);
    perfetto_heap_free(&writer->heap);
    perfetto_symbols_free(&writer->symbols);
    buffer_free(&writer->batch);
    vector_free(&writer->threads);
    vector_free(&writer->fact_values);
    health_free(&writer->health);
    free(writer);
}

static bool append_compressed(const uint8_t *packets, size_t size, struct buffer *out) {
    uLongf packed_size = compressBound(size);
    uint8_t *packed = memory_resize(NULL, packed_size, 1);
    /* A recorder's batches are small, so it can afford what would slow an export down. */
    int level = size < FULL_BATCH_BYTES / 4 ? Z_DEFAULT_COMPRESSION : Z_BEST_SPEED;
    bool is_packed = compress2(packed, &packed_size, packets, size, level) == Z_OK;
    Trace__Packet packet = TRACE__PACKET__INIT;
    SET_FIELD(&packet, compressed_packets, ((ProtobufCBinaryData){packed_size, packed}));
    if (is_packed)
        framing_append_packet(out, &packet);
    free(packed);
    return is_packed;
}

static void flush_batch(struct perfetto_writer *writer, struct buffer *out) {
    for (size_t done = 0, size; done < writer->batch.size; done += size) {
        const uint8_t *packets = writer->batch.bytes + done;
        size_t left = writer->batch.size - done;
        size = left <= 2 * FULL_BATCH_BYTES ? left : framing_whole_size(packets, FULL_BATCH_BYTES);
        struct framed_packet large;
        if (!size)
            size = framing_next(packets, left, &large) == FRAMING_WHOLE ? large.size : left;
        if (!writer->setup.compresses || size < LEAST_COMPRESSED_BYTES ||
            !append_compressed(packets, size, out))
            buffer_append(out, packets, size);
    }
    writer->batch.size = 0;
}

static void append_timed(struct perfetto_writer *writer, int64_t time_ns, Trace__Packet *packet,
                         struct buffer *out) {
    SET_FIELD(packet, timestamp, wrapping_add(time_ns, writer->setup.clock_offset_ns));
    SET_FIELD(packet, trusted_packet_sequence_id, writer->setup.first_sequence_id + NAMES_SEQUENCE);
    framing_append_packet(out, packet);
}

/* Names a thread and its process, unless the trace has their present names. */
static void name_thread(struct perfetto_writer *writer, thread_id id, int64_t time_ns) {
    const struct profile *profile = writer->profile;
    const struct tasks *tasks = &profile->tasks;
    process_id owner = tasks->threads.items[id].process;
    struct written_thread now = {true, owner, tasks_thread_name(tasks, id),
                                 tasks_process_name(tasks, owner)};
    vector_extend(&writer->threads, (size_t)id + 1);
    struct written_thread *known = &writer->threads.items[id];
    if (!id || (known->is_written && known->process == owner && known->name == now.name &&
                known->process_name == now.process_name))
        return;
    *known = now;

    Trace__ProcessTree__Thread thread = TRACE__PROCESS_TREE__THREAD__INIT;
    SET_FIELD(&thread, tid, (int32_t)tasks->threads.items[id].tid);
    SET_FIELD(&thread, tgid, owner ? (int32_t)tasks->processes.items[owner].pid : thread.tid);
    thread.name = now.name ? (char *)profile_text(profile, now.name) : NULL;
    Trace__ProcessTree__Process process = TRACE__PROCESS_TREE__PROCESS__INIT;
    SET_FIELD(&process, pid, thread.tgid);
    process.cmdline = (char *[]){(char *)profile_text(profile, now.process_name)};
    process.n_cmdline = 1;
    Trace__ProcessTree tree = TRACE__PROCESS_TREE__INIT;
    tree.threads = (Trace__ProcessTree__Thread *[]){&thread};
    tree.n_threads = 1;
    tree.processes = (Trace__ProcessTree__Process *[]){&process};
    tree.n_processes = now.process_name ? 1 : 0;
    Trace__Packet packet = TRACE__PACKET__INIT;
    packet.process_tree = &tree;
    append_timed(writer, time_ns, &packet, &writer->batch);
}

static void name_threads(struct perfetto_writer *writer, const struct samples *table,
                         size_t first) {
    for (size_t row = first; table && row < table->rows.count; row++)
        name_thread(writer, table->rows.items[row].thread, table->rows.items[row].time_ns);
}

/* A timed table is written once, weighed by its first column if it has one. */
static bool is_written_as_samples(const struct profile *profile, const struct metric *metric) {
    const struct samples *table = metric->samples;
    if (!table || table->kind == SAMPLES_HEAP || !table->rows.count)
        return false;
    if (table->kind == SAMPLES_UNTIMED || metric->column == 0)
        return true;
    vector_each (other, &profile->metrics)
        if (other->samples == table && other->column == 0)
            return false;
    return metric->column == METRIC_COUNTS_ROWS;
}

static void add_stream(struct perfetto_writer *writer, const struct metric *metric) {
    size_t offset = FIRST_SAMPLES_SEQUENCE + writer->streams.count;
    if (offset == PERFETTO_WRITER_SEQUENCES || !is_written_as_samples(writer->profile, metric))
        return;
    vector_each (stream, &writer->streams)
        if (stream->metric.samples == metric->samples &&
            (stream->metric.column == metric->column || metric->samples->kind != SAMPLES_UNTIMED))
            return;
    vector_push(&writer->streams, (struct perfetto_samples){new_sequence(writer, offset), *metric,
                                                            writer->setup.clock_offset_ns});
}

/* The main event, or else the default metric, goes first, which is where readers look for it. */
static void add_new_streams(struct perfetto_writer *writer) {
    const struct metric *counted = profile_find_metric(writer->profile, "samples");
    const struct metric *preferred = profile_default_metric(writer->profile);
    vector_each (metric, &writer->profile->metrics)
        if (counted ? metric->samples == counted->samples : metric == preferred)
            add_stream(writer, metric);
    vector_each (metric, &writer->profile->metrics)
        add_stream(writer, metric);
}

static void write_facts(struct perfetto_writer *writer, struct buffer *out) {
    const struct profile *profile = writer->profile;
    vector_extend(&writer->fact_values, profile->facts.count);
    for (size_t i = 0; i < profile->facts.count; i++) {
        const struct fact *fact = &profile->facts.items[i];
        if (writer->fact_values.items[i] != fact->value)
            framing_append_fact(out, profile_text(profile, fact->key),
                                profile_text(profile, fact->value));
        writer->fact_values.items[i] = fact->value;
    }
}

static void write_findings(struct perfetto_writer *writer, struct buffer *out) {
    findings news = {0};
    vector_each (finding, &writer->profile->health) {
        /* A reader finds out for itself which modules lack names. */
        int64_t count = strcmp(finding->id, "missing-symbols") != 0 ? finding->count : 0;
        vector_each (known, &writer->health)
            if (strcmp(known->id, finding->id) == 0 &&
                strcmp(known->message, finding->message) == 0)
                count = wrapping_subtract(count, known->count);
        health_add(&news, finding->id, finding->severity, MAX(count, 0), "%s", finding->message);
    }
    framing_append_findings(out, &news);
    health_merge(&writer->health, &news);
    health_free(&news);
}

void perfetto_writer_write(struct perfetto_writer *writer, struct buffer *out) {
    struct profile *profile = writer->profile;
    write_facts(writer, out);
    add_new_streams(writer);
    vector_each (stream, &writer->streams) {
        name_threads(writer, stream->metric.samples, stream->written_count);
        while (stream->written_count < stream->metric.samples->rows.count) {
            perfetto_samples_write_some(stream, &writer->batch);
            if (writer->batch.size >= FULL_BATCH_BYTES)
                flush_batch(writer, out);
        }
    }
    name_threads(writer, profile->heap, writer->heap.change_count);
    name_threads(writer, profile->heap_peaks, writer->heap.peak_count);
    perfetto_heap_write(&writer->heap, &writer->batch);
    flush_batch(writer, out);
    perfetto_symbols_write(&writer->symbols, profile, &writer->batch);
    flush_batch(writer, out);
    write_findings(writer, out);
}

void perfetto_writer_drain(struct perfetto_writer *writer, struct buffer *out) {
    perfetto_writer_write(writer, out);
    vector_each (table, &writer->profile->tables)
        samples_clear(*table);
    writer->profile->heap_dumps.count = 0;
    vector_each (stream, &writer->streams)
        stream->written_count = stream->checked_count = 0;
    writer->heap.dump_count = writer->heap.change_count = writer->heap.peak_count = 0;
}

void perfetto_writer_write_memory(struct perfetto_writer *writer, struct memory_reading reading,
                                  struct buffer *out) {
    Trace__ProcessStats__Process process = TRACE__PROCESS_STATS__PROCESS__INIT;
    SET_FIELD(&process, pid, (int32_t)reading.pid);
    SET_FIELD(&process, vm_rss_kb, reading.rss_bytes / 1024);
    SET_FIELD(&process, vm_swap_kb, reading.swap_bytes / 1024);
    Trace__ProcessStats stats = TRACE__PROCESS_STATS__INIT;
    stats.processes = (Trace__ProcessStats__Process *[]){&process};
    stats.n_processes = 1;
    Trace__Packet packet = TRACE__PACKET__INIT;
    packet.process_stats = &stats;
    append_timed(writer, reading.time_ns, &packet, out);
}

void perfetto_writer_forget_callsites(struct perfetto_writer *writer) {
    vector_each (stream, &writer->streams)
        stream->callstack_iids.count = 0;
}

void perfetto_writer_end_process(struct perfetto_writer *writer, process_id process) {
    perfetto_heap_end_process(&writer->heap, process);
}

void perfetto_write_boundary(enum trace_boundary boundary, int64_t time_ns, struct buffer *out) {
    Trace__ServiceEvent event = TRACE__SERVICE_EVENT__INIT;
    if (boundary == TRACE_START)
        SET_FIELD(&event, tracing_started, true);
    else
        SET_FIELD(&event, tracing_disabled, true);
    Trace__Packet packet = TRACE__PACKET__INIT;
    SET_FIELD(&packet, timestamp, time_ns);
    SET_FIELD(&packet, trusted_packet_sequence_id, SERVICE_SEQUENCE_ID);
    packet.service_event = &event;
    framing_append_packet(out, &packet);
}
