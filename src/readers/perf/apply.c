#include "readers/perf/apply.h"

#include "base/text.h"
#include "readers/perf/chain.h"

enum {
    LONGEST_BUILD_ID = 20,
    PROTECTION_JIT_SYMBOLS = 0x4000, /* simpleperf's own bit */
};

size_t apply_find_event(const struct perf_session *session, const uint8_t *record) {
    if (session->attrs.count == 1)
        return 0;
    uint32_t source = map_get(&session->sources, record_event_id(session->attrs.items, record));
    return source ? session->source_events.items[source - 1] : 0;
}

/* How far a counter has moved since it was last read. */
static uint64_t take_change(struct perf_session *session, uint32_t source, thread_id thread,
                            uint64_t count) {
    uint32_t *id = map_insert(&session->last_count_ids, map_pair(source, thread));
    if (!*id) {
        vector_push(&session->last_counts, 0);
        *id = (uint32_t)session->last_counts.count;
    }
    uint64_t *last = &session->last_counts.items[*id - 1];
    uint64_t change = count >= *last ? count - *last : count;
    *last = count;
    return change;
}

/* Counters that are read with a sample weigh its stack by how far they moved since the last one.
 * Says whether that included the sampled event, which simpleperf weighs by its period instead. */
static bool add_counters(struct perf_session *session, size_t event, struct sample_record *sample,
                         struct sample row) {
    const struct perf_event_attr *attr = &session->attrs.items[event];
    /* Threads that inherit a counter count apart, under its one id. */
    thread_id owner = attr->inherit ? row.thread : 0;
    bool has_leader = false;
    uint64_t id, count;
    while (record_next_counter(attr, &sample->counters, &id, &count)) {
        uint32_t source = map_get(&session->sources, id);
        size_t counted = source ? session->source_events.items[source - 1] : 0;
        if (!source || (counted == event && session->images->is_simpleperf))
            continue;
        has_leader |= counted == event;
        uint64_t change = take_change(session, source, owner, count);
        if (change)
            tally_add(&session->tally, counted, row, change, sample->cpu);
    }
    return has_leader;
}

static void apply_sample(struct perf_session *session, size_t event, const uint8_t *record) {
    const struct perf_event_attr *attr = &session->attrs.items[event];
    struct sample_record sample;
    if (!record_read_sample(attr, record, &sample)) {
        troubles_add(&session->troubles, TROUBLE_MALFORMED_SAMPLE, 1);
        return;
    }
    /* Some of Android's kernels never say how much they copied, so simpleperf takes 0 for all. */
    if (session->images->is_simpleperf && !sample.stack_size)
        sample.stack_size = sample.stack_room;
    struct sample row = {
        /* perf gives its summed off-CPU samples a time after all others. */
        .time_ns = sample.time_ns > INT64_MAX ? session->profile->end_ns : (int64_t)sample.time_ns,
        .thread =
            processes_thread(&session->processes, (struct task_numbers){sample.pid, sample.tid}),
    };
    row.callsite = chain_callsite(session, attr, &sample, row.thread);
    if (!sample.counters.left || !add_counters(session, event, &sample, row))
        tally_add(&session->tally, event, row, sample.period, sample.cpu);
}

static struct task_numbers take_task(struct cursor *body) {
    uint64_t both = cursor_u64(body);
    return (struct task_numbers){(int32_t)both, (int32_t)(both >> 32)};
}

static void take_file_identity(struct cursor *body, uint16_t misc, struct region *region) {
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_u32(body);
        region->build_id = cursor_take(body, LONGEST_BUILD_ID, 1);
        region->build_id_size = MIN(size, LONGEST_BUILD_ID);
    } else {
        cursor_u64(body); /* the device, whose number differs from stat's on some file systems */
        region->inode = cursor_u64(body);
        region->inode_generation = cursor_u64(body);
    }
    region->has_absolute_names = cursor_u32(body) & PROTECTION_JIT_SYMBOLS;
    cursor_u32(body);
}

/* Whatever is in no module is the kernel's own, so its record only says where it was loaded. */
static void map_kernel(struct perf_session *session, const struct region *region) {
    if (!text_starts_with(region->path, KERNEL_PATH)) {
        address_space_add(session->kernel_space, region);
        return;
    }
    struct kernel_names *kernel = &session->images->kernel;
    kernel->start = region->start;
    kernel->size = region->size;
    kernel->landmark = profile_intern(session->profile, region->path + strlen(KERNEL_PATH));
    kernel->landmark_address = region->file_offset;
    if (region->build_id_size)
        images_set_build_id(session->images, KERNEL_PATH, region->build_id, region->build_id_size);
}

static void apply_mapping(struct perf_session *session, struct perf_event_header header,
                          struct cursor *body) {
    struct task_numbers task = take_task(body);
    struct region region = {.is_data = header.misc & PERF_RECORD_MISC_MMAP_DATA};
    region.start = cursor_u64(body);
    region.size = cursor_u64(body);
    region.file_offset = cursor_u64(body);
    if (header.type == PERF_RECORD_MMAP2)
        take_file_identity(body, header.misc, &region);
    region.path = cursor_text(body);
    uint16_t mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body->failed || mode >= PERF_RECORD_MISC_HYPERVISOR)
        return;
    if (mode == PERF_RECORD_MISC_KERNEL) {
        map_kernel(session, &region);
        return;
    }
    struct processes *processes = &session->processes;
    address_space_add(processes_space(processes, processes_thread(processes, task)), &region);
}

static void apply_name(struct perf_session *session, uint16_t misc, struct cursor *body) {
    struct task_numbers task = take_task(body);
    const char *name = cursor_text(body);
    if (!body->failed)
        processes_name(&session->processes, task, name, misc & PERF_RECORD_MISC_COMM_EXEC);
}

static void apply_fork_or_exit(struct perf_session *session, struct perf_event_header header,
                               struct cursor *body) {
    struct task_numbers task, parent;
    task.pid = (int32_t)cursor_u32(body);
    parent.pid = (int32_t)cursor_u32(body);
    task.tid = (int32_t)cursor_u32(body);
    parent.tid = (int32_t)cursor_u32(body);
    if (body->failed)
        return;
    if (header.type == PERF_RECORD_EXIT)
        processes_exit(&session->processes, task);
    else
        processes_fork(&session->processes, task, parent,
                       !(header.misc & PERF_RECORD_MISC_FORK_EXEC));
}

static void apply_switch(struct perf_session *session, size_t event, const uint8_t *record) {
    if (!session->tally.traces_waits || record_header(record).misc & PERF_RECORD_MISC_SWITCH_OUT)
        return;
    struct record_trailer trailer = record_read_trailer(&session->attrs.items[event], record);
    thread_id thread =
        processes_thread(&session->processes, (struct task_numbers){trailer.pid, trailer.tid});
    tally_end_wait(&session->tally, thread, (int64_t)trailer.time_ns);
}

void apply_record(void *context, const uint8_t *record) {
    const uint16_t dropped_by_filter = 1 << 15;
    struct perf_session *session = context;
    struct perf_event_header header = record_header(record);
    struct cursor body = record_body(record);
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        apply_sample(session, apply_find_event(session, record), record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        apply_mapping(session, header, &body);
        break;
    case PERF_RECORD_COMM:
        apply_name(session, header.misc, &body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        apply_fork_or_exit(session, header, &body);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        apply_switch(session, apply_find_event(session, record), record);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&body);
        session->announced_losses += cursor_u64(&body);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        session->summed_losses += header.misc & dropped_by_filter ? 0 : cursor_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
        troubles_add(&session->troubles, TROUBLE_THROTTLED, 1);
        break;
    default:
        break;
    }
    if (body.failed)
        troubles_add(&session->troubles, TROUBLE_MALFORMED_RECORD, 1);
}
