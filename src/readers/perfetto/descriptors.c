#include "readers/perfetto/descriptors.h"

#include <string.h>

#include "base/text.h"
#include "readers/perfetto/problems.h"

enum {
    DEEPEST_TRACK = 64,
    THREAD_TIME = 1,
    THREAD_INSTRUCTIONS = 2,
};

/* After the name of a kernel worker, /proc adds that of the queue that it happened to serve. */
static string_id intern_listed_name(struct profile *profile, const char *name) {
    return name && text_starts_with(name, "kworker/")
               ? pool_intern(&profile->strings, name, strcspn(name, "+-"))
               : profile_intern(profile, name);
}

static void note_inner_id(struct descriptors *descriptors, int32_t pid, int32_t id,
                          const int32_t *inner_ids, size_t count) {
    if (count && id > 0)
        map_put(&descriptors->outer_ids, map_pair((uint32_t)pid, (uint32_t)inner_ids[count - 1]),
                (uint32_t)id);
}

/* A writer in a pid namespace knows itself by other numbers than the kernel's events have. */
static int64_t outer_id(const struct descriptors *descriptors, const struct sequence *sequence,
                        int64_t id) {
    uint32_t outer =
        map_get(&descriptors->outer_ids, map_pair((uint32_t)sequence->writer_pid, (uint32_t)id));
    return outer ? outer : id;
}

void descriptors_read_tree(struct descriptors *descriptors, int64_t time_ns,
                           const Trace__ProcessTree *tree) {
    struct threads *threads = descriptors->threads;
    struct profile *profile = threads->profile;
    for (size_t i = 0; i < tree->n_processes; i++) {
        const Trace__ProcessTree__Process *entry = tree->processes[i];
        thread_id thread = threads_find_in(threads, entry->pid, entry->pid, time_ns);
        const char *name = entry->n_cmdline ? entry->cmdline[0] : NULL;
        threads_name_process(threads, thread, intern_listed_name(profile, name), time_ns);
        note_inner_id(descriptors, entry->pid, entry->pid, entry->nspid, entry->n_nspid);
    }
    for (size_t i = 0; i < tree->n_threads; i++) {
        const Trace__ProcessTree__Thread *entry = tree->threads[i];
        thread_id thread = entry->has_tgid
                               ? threads_find_in(threads, entry->tgid, entry->tid, time_ns)
                               : threads_find(threads, entry->tid, time_ns);
        threads_name(threads, thread, intern_listed_name(profile, entry->name), time_ns);
        note_inner_id(descriptors, entry->tgid, entry->tid, entry->nstid, entry->n_nstid);
    }
}

process_id descriptors_read_process(struct descriptors *descriptors,
                                    const struct sequence *sequence,
                                    const Trace__ProcessDescriptor *process) {
    struct profile *profile = descriptors->threads->profile;
    const char *command = process->n_cmdline ? process->cmdline[0] : NULL;
    string_id name =
        profile_intern(profile, process->process_name ? process->process_name : command);
    process_id id = tasks_process(&profile->tasks, outer_id(descriptors, sequence, process->pid));
    if (name)
        profile->tasks.processes.items[id].name = name;
    return id;
}

static thread_id read_thread(struct descriptors *descriptors, struct sequence *sequence,
                             const Trace__ThreadDescriptor *thread, bool is_sandboxed) {
    struct profile *profile = descriptors->threads->profile;
    int64_t pid = outer_id(descriptors, sequence, thread->pid),
            tid = outer_id(descriptors, sequence, thread->tid);
    if (!thread->has_pid)
        sequence->thread = tasks_thread(&profile->tasks, tid);
    else if (tid == thread->tid && (is_sandboxed || pid != thread->pid))
        sequence->thread = threads_find_private(descriptors->threads, (int32_t)pid, tid);
    else
        sequence->thread = tasks_thread_in(&profile->tasks, pid, tid);
    if (thread->has_reference_timestamp_us)
        sequence->reference_us = thread->reference_timestamp_us;
    threads_name(descriptors->threads, sequence->thread,
                 profile_intern(profile, thread->thread_name), THREADS_OWN_NAME);
    return sequence->thread;
}

void descriptors_read_thread(struct descriptors *descriptors, struct sequence *sequence,
                             const Trace__ThreadDescriptor *thread) {
    read_thread(descriptors, sequence, thread, false);
}

struct descriptor *descriptors_find(struct descriptors *descriptors, uint64_t uuid) {
    if (descriptors->known.count && descriptors->known.items[descriptors->last_index].uuid == uuid)
        return &descriptors->known.items[descriptors->last_index];
    uint32_t *index = map_insert(&descriptors->indexes, uuid);
    if (!*index) {
        /* Track 0 is the whole trace's, and needs no description. */
        vector_push(&descriptors->known,
                    (struct descriptor){uuid, .multiplier = 1, .is_described = !uuid});
        *index = (uint32_t)descriptors->known.count;
    }
    descriptors->last_index = *index - 1;
    return &descriptors->known.items[*index - 1];
}

static void read_counter(struct profile *profile, struct descriptor *descriptor,
                         const Trace__CounterDescriptor *counter) {
    static const char *const units[] = {"", "ns", "count", "bytes"};
    const char *unit = counter->unit && counter->unit < COUNT_OF(units) ? units[counter->unit]
                                                                        : counter->unit_name;
    if (counter->type == THREAD_TIME || counter->type == THREAD_INSTRUCTIONS) {
        unit = counter->type == THREAD_TIME ? "ns" : "count";
        if (!descriptor->name)
            descriptor->name = profile_intern(
                profile, counter->type == THREAD_TIME ? "thread_time" : "thread_instruction_count");
    }
    descriptor->unit = profile_intern(profile, unit);
    descriptor->multiplier = counter->unit_multiplier > 0 ? counter->unit_multiplier : 1;
    descriptor->is_incremental = counter->is_incremental;
}

void descriptors_read_track(struct descriptors *descriptors, struct sequence *sequence,
                            const Trace__TrackDescriptor *track) {
    struct profile *profile = descriptors->threads->profile;
    struct descriptor *descriptor = descriptors_find(descriptors, track->uuid);
    const char *name = track->name          ? track->name
                       : track->static_name ? track->static_name
                                            : track->atrace_name;
    if (name)
        descriptor->name = profile_intern(profile, name);
    if (track->has_parent_uuid)
        descriptor->parent_uuid = track->parent_uuid;
    if (track->process)
        descriptor->process = descriptors_read_process(descriptors, sequence, track->process);
    if (track->thread)
        descriptor->thread =
            read_thread(descriptors, sequence, track->thread,
                        track->chrome_thread && track->chrome_thread->is_sandboxed_tid);
    if (track->counter)
        read_counter(profile, descriptor, track->counter);
    descriptor->stands_apart |= track->disallow_merging_with_system_tracks;
    descriptors->has_news |= !descriptor->is_described;
    descriptor->is_described = true;
}

struct owner descriptors_owner(const struct descriptors *descriptors,
                               const struct descriptor *descriptor) {
    const struct thread *threads = descriptors->threads->profile->tasks.threads.items;
    for (int depth = 0; depth < DEEPEST_TRACK; depth++) {
        if (!descriptor->is_described)
            return (struct owner){0};
        if (descriptor->thread)
            return (struct owner){descriptor->thread, threads[descriptor->thread].process, true};
        if (descriptor->process || !descriptor->parent_uuid)
            return (struct owner){0, descriptor->process, true};
        uint32_t parent = map_get(&descriptors->indexes, descriptor->parent_uuid);
        if (!parent)
            return (struct owner){0};
        descriptor = &descriptors->known.items[parent - 1];
    }
    return (struct owner){.is_settled = true};
}

static struct stream *open_stream(struct descriptors *descriptors,
                                  const struct descriptor *descriptor, struct track_key key) {
    struct owner owner = descriptors_owner(descriptors, descriptor);
    key.thread = owner.thread;
    key.process = owner.process;
    if (!owner.is_settled)
        vector_push(&descriptors->unsettled, (uint32_t)(descriptor - descriptors->known.items));
    return tracks_find(descriptors->threads->tracks, key);
}

struct stream *descriptors_slices(struct descriptors *descriptors, struct descriptor *descriptor,
                                  string_id first_name) {
    if (descriptor->slices)
        return descriptor->slices;
    struct track_key key = {STREAM_SLICES, descriptor->name, .source = SOURCE_UUID,
                            .id = descriptor->uuid};
    if (descriptor->thread && !descriptor->stands_apart)
        return descriptor->slices = threads_slices(descriptors->threads, descriptor->thread);
    if (descriptor->is_described && descriptor->uuid && !descriptor->thread && !descriptor->process)
        key = (struct track_key){STREAM_OVERLAPPING_SLICES,
                                 descriptor->name ? descriptor->name : first_name,
                                 .source = SOURCE_PARENT_UUID, .id = descriptor->parent_uuid};
    return descriptor->slices = open_stream(descriptors, descriptor, key);
}

struct stream *descriptors_values(struct descriptors *descriptors, struct descriptor *descriptor) {
    if (descriptor->values)
        return descriptor->values;
    struct profile *profile = descriptors->threads->profile;
    problems_add(profile, PROBLEM_UNDESCRIBED_COUNTER, !descriptor->is_described);
    descriptor->values =
        open_stream(descriptors, descriptor,
                    (struct track_key){STREAM_COUNTER, descriptor->name, .source = SOURCE_UUID,
                                       .id = descriptor->uuid});
    profile->timeline.tracks.items[descriptor->values->track].unit = descriptor->unit;
    return descriptor->values;
}

/* Returns whether its owner is known now. */
static bool describe_late(struct descriptors *descriptors, const struct descriptor *descriptor) {
    struct timeline *timeline = &descriptors->threads->profile->timeline;
    struct owner owner = descriptors_owner(descriptors, descriptor);
    if (!descriptor->is_described)
        return false;
    if (descriptor->slices)
        stream_describe(descriptor->slices, timeline, descriptor->name, owner.thread,
                        owner.process);
    if (descriptor->slices && owner.process && !owner.thread)
        tasks_add_main_thread(&descriptors->threads->profile->tasks, owner.process);
    if (descriptor->values) {
        stream_describe(descriptor->values, timeline, descriptor->name, owner.thread,
                        owner.process);
        timeline->tracks.items[descriptor->values->track].unit = descriptor->unit;
    }
    return owner.is_settled;
}

void descriptors_settle(struct descriptors *descriptors) {
    if (!descriptors->has_news)
        return;
    descriptors->has_news = false;
    size_t kept = 0;
    vector_each (index, &descriptors->unsettled)
        if (!describe_late(descriptors, &descriptors->known.items[*index]))
            descriptors->unsettled.items[kept++] = *index;
    descriptors->unsettled.count = kept;
}

void descriptors_free(struct descriptors *descriptors) {
    vector_free(&descriptors->known);
    map_free(&descriptors->indexes);
    vector_free(&descriptors->unsettled);
    map_free(&descriptors->outer_ids);
}
