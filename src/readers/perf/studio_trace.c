/* What `simpleperf report-sample --protobuf` writes and Android Studio saves: a header, then
 * records that each follow their size. Files and threads come after the samples, so it is read
 * twice. */
#include "base/file.h"
#include "base/protobuf.h"
#include "base/text.h"
#include "readers/format.h"
#include "readers/perf/cursor.h"
#include "readers/perf/java.h"
#include "readers/perf/kernel.h"
#include "readers/perf/tally.h"
#include "readers/perf/troubles.h"
#include "simpleperf.pb-c.h"

#define MAGIC "SIMPLEPERF"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    HEADER_BYTES = MAGIC_BYTES + sizeof(uint16_t),
    READ_BYTES = 1 << 20,
    LARGEST_RECORD = 256 << 20,
};

enum execution {
    EXECUTION_NATIVE,
    EXECUTION_INTERPRETED,
    EXECUTION_COMPILED,
    EXECUTION_RUNTIME,
};

struct trace_file {
    module_id module;
    uint32_t flags;
    size_t first_name, name_count;
};

struct studio_trace {
    const struct read_context *context;
    struct profile *profile;
    int fd;
    uint64_t size;
    bool is_stopped, is_whole;

    struct arena arena;
    ProtobufCAllocator allocator;
    struct tally tally;
    struct troubles troubles;
    VECTOR(struct trace_file) files;
    struct map file_ids; /* to an index + 1 */
    vector_u32 names;
};

/* `record` is NULL when it cannot be decoded. */
typedef void record_reader(struct studio_trace *trace, const Simpleperf__Record *record);

static bool recognise(const uint8_t *head, size_t size, bool is_all) {
    /* The version's upper byte tells it from a text that starts with the same word. */
    return size >= HEADER_BYTES && memcmp(head, MAGIC, MAGIC_BYTES) == 0 && !head[MAGIC_BYTES + 1];
}

static void add_file(struct studio_trace *trace, const Simpleperf__File *message) {
    struct profile *profile = trace->profile;
    const char *path = message->path ? message->path : "", *cache = java_cache_name(path);
    struct trace_file file = {
        .module = stacks_module(&profile->stacks, &profile->strings,
                                profile_intern(profile, cache ? cache : path), 0),
        .flags = cache || java_is_compiled_file(path) ? FRAME_JAVA : 0,
        .first_name = trace->names.count,
        .name_count = message->n_names,
    };
    bool is_kernel = strcmp(path, KERNEL_PATH) == 0 || text_ends_with(path, ".ko");
    file.flags |= is_kernel ? FRAME_KERNEL : 0;
    struct module *module = &profile->stacks.modules.items[file.module];
    module->addresses = path[0] == '/' && !file.flags ? ADDRESSES_VIRTUAL : ADDRESSES_NONE;
    if (message->n_names)
        module->symbols = SYMBOLS_EMBEDDED;
    for (size_t i = 0; i < message->n_names; i++)
        vector_push(&trace->names, profile_intern(profile, message->names[i]));
    vector_push(&trace->files, file);
    map_put(&trace->file_ids, message->id, (uint32_t)trace->files.count);
}

static void add_thread(struct profile *profile, const Simpleperf__Thread *message) {
    thread_id id = tasks_thread_in(&profile->tasks, message->pid, message->tid);
    struct thread *thread = &profile->tasks.threads.items[id];
    thread->name = profile_intern(profile, message->name);
    if (message->pid == message->tid)
        profile->tasks.processes.items[thread->process].name = thread->name;
}

static void describe(struct studio_trace *trace, const Simpleperf__Description *message) {
    vector_extend(&trace->tally.events, MIN(message->n_events, (size_t)TALLY_MOST_EVENTS));
    for (size_t i = 0; i < message->n_events; i++)
        tally_name_event(&trace->tally, i, message->events[i]);
    trace->tally.traces_waits = message->traces_waits;
    if (message->app)
        profile_set_fact(trace->profile, "app", message->app);
    if (message->build_type)
        profile_set_fact(trace->profile, "build type", message->build_type);
}

static void read_tables(struct studio_trace *trace, const Simpleperf__Record *record) {
    if (!record)
        troubles_add(&trace->troubles, TROUBLE_MALFORMED_RECORD, 1);
    else if (record->file)
        add_file(trace, record->file);
    else if (record->thread)
        add_thread(trace->profile, record->thread);
    else if (record->description)
        describe(trace, record->description);
    else if (record->losses)
        troubles_add(&trace->troubles, TROUBLE_RING_OVERRAN, record->losses->lost_count);
}

static frame_id add_frame(struct studio_trace *trace, const Simpleperf__Frame *message) {
    struct frame frame = {.address = message->address};
    uint32_t index = map_get(&trace->file_ids, message->file);
    if (index) {
        const struct trace_file *file = &trace->files.items[index - 1];
        frame.module = file->module;
        frame.flags = file->flags;
        if (message->symbol >= 0 && (size_t)message->symbol < file->name_count)
            frame.given.name = trace->names.items[file->first_name + (size_t)message->symbol];
    }
    if (message->execution == EXECUTION_INTERPRETED || message->execution == EXECUTION_COMPILED)
        frame.flags |= FRAME_JAVA;
    else if (message->execution == EXECUTION_RUNTIME)
        frame.flags |= FRAME_INTERPRETER;
    return stacks_frame(&trace->profile->stacks, &frame);
}

static void add_sample(struct studio_trace *trace, ProtobufCBinaryData bytes) {
    struct profile *profile = trace->profile;
    const Simpleperf__Sample *sample =
        simpleperf__sample__unpack(&trace->allocator, bytes.len, bytes.data);
    if (!sample || sample->event >= trace->tally.events.count) {
        troubles_add(&trace->troubles, TROUBLE_MALFORMED_SAMPLE, 1);
        return;
    }
    struct sample row = {(int64_t)sample->time_ns, tasks_thread(&profile->tasks, sample->tid)};
    for (size_t i = sample->n_frames; i--;)
        row.callsite =
            stacks_callsite(&profile->stacks, row.callsite, add_frame(trace, sample->frames[i]));
    tally_add(&trace->tally, sample->event, row, sample->has_period ? sample->period : 1,
              UINT32_MAX);
}

static void read_samples(struct studio_trace *trace, const Simpleperf__Record *record) {
    const Simpleperf__Switch *change = record ? record->context_switch : NULL;
    if (record && record->has_sample)
        add_sample(trace, record->sample);
    else if (change && change->is_in)
        tally_end_wait(&trace->tally, tasks_thread(&trace->profile->tasks, change->tid),
                       (int64_t)change->time_ns);
}

/* Returns the bytes used. Sets `is_over` at the end mark, or at a size that cannot be right. */
static size_t read_buffered(struct studio_trace *trace, const struct buffer *buffer,
                            record_reader *read, bool *is_over) {
    for (struct cursor rest = {buffer->bytes, buffer->size};;) {
        size_t used = buffer->size - rest.left;
        uint32_t size = cursor_u32(&rest);
        trace->is_whole = !size && !rest.failed;
        *is_over = trace->is_whole || size > LARGEST_RECORD;
        const uint8_t *bytes = cursor_take(&rest, size, 1);
        if (*is_over || rest.failed)
            return used;
        read(trace, simpleperf__record__unpack(&trace->allocator, size, bytes));
        arena_reset(&trace->arena);
    }
}

static bool read_pass(struct studio_trace *trace, record_reader *read, uint64_t done_before,
                      struct error *error) {
    const struct read_context *context = trace->context;
    struct buffer buffer = {0};
    ssize_t size = 0;
    bool is_over = false;
    for (uint64_t offset = HEADER_BYTES; !is_over && !trace->is_stopped;) {
        size = file_read_at(trace->fd, buffer_reserve(&buffer, READ_BYTES), READ_BYTES, offset);
        if (size <= 0)
            break;
        buffer.size += (size_t)size;
        offset += (uint64_t)size;
        buffer_consume(&buffer, read_buffered(trace, &buffer, read, &is_over));
        trace->is_stopped =
            !context->pause(context->owner, (done_before + offset) / 2, trace->size);
    }
    bool is_read = size >= 0 || error_from_errno(error, "cannot read it");
    buffer_free(&buffer);
    return is_read;
}

static bool read_trace(struct studio_trace *trace, struct error *error) {
    uint16_t version = 0;
    if (file_read_at(trace->fd, &version, sizeof version, MAGIC_BYTES) < 0 || version != 1)
        return error_set(error,
                         "it is a simpleperf trace of version %u, and only version 1 is "
                         "read. Open the perf.data that it was made from.",
                         version);
    /* The oldest traces do not name their event. */
    vector_extend(&trace->tally.events, 1);
    if (!read_pass(trace, read_tables, 0, error) ||
        !read_pass(trace, read_samples, trace->size, error))
        return false;
    tally_finish(&trace->tally);
    troubles_report(&trace->troubles, &trace->profile->health, false);
    if (trace->is_whole || trace->is_stopped)
        return true;
    if (tally_is_empty(&trace->tally))
        return error_set(error, "it is cut short before its first sample. Save or copy it again.");
    health_add(&trace->profile->health, "truncated", SEVERITY_LOSS, 1,
               "The trace is cut short or damaged, and the names of its functions and threads are "
               "at its end. Save or copy it again.");
    return true;
}

static bool read_whole(const struct read_context *context, int fd, uint64_t size,
                       struct error *error) {
    struct studio_trace trace = {context, context->profile, fd, size};
    trace.allocator = protobuf_allocator(&trace.arena);
    trace.tally.profile = context->profile;
    /* The trace's own count of samples, and trace_processor's, takes in those that start waits. */
    trace.tally.counts_waits_as_samples = true;
    bool is_read = read_trace(&trace, error);
    arena_free(&trace.arena);
    tally_free(&trace.tally);
    vector_free(&trace.files);
    vector_free(&trace.names);
    map_free(&trace.file_ids);
    return is_read;
}

const struct format simpleperf_trace_format = {
    .name = "simpleperf-trace",
    .recognise = recognise,
    .read_whole = read_whole,
};
