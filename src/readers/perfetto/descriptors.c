#include "readers/perfetto/descriptors.h"

#include "readers/perfetto/problems.h"

enum {
    DEEPEST_TRACK = 64,
    THREAD_TIME = 1,
    THREAD_INSTRUCTIONS = 2,
};

static process_id name_process(struct profile *profile, int32_t pid, const char *name) {
    process_id process = tasks_process(&profile->tasks, pid);
    if (name && *name)
        profile->tasks.processes.items[process].name = profile_intern(profile, name);
    return process;
}

void descriptors_read_tree(struct descriptors *descriptors, int64_t time_ns,
                           const Trace__ProcessTree *tree) {
    struct profile *profile = descriptors->threads->profile;
    for (size_t i = 0; i < tree->n_processes; i++) {
        const Trace__ProcessTree__Process *process = tree->processes[i];
        name_process(profile, process->pid, process->n_cmdline ? process->cmdline[0] : NULL);
        tasks_thread_in(&profile->tasks, process->pid, process->pid);
    }
    for (size_t i = 0; i < tree->n_threads; i++) {
        const Trace__ProcessTree__Thread *entry = tree->threads[i];
        thread_id thread = entry->has_tgid
                               ? tasks_thread_in(&profile->tasks, entry->tgid, entry->tid)
                               : tasks_thread(&profile->tasks, entry->tid);
        threads_name(descriptors->threads, thread, profile_intern(profile, entry->name), time_ns);
    }
}

process_id descriptors_read_process(struct descriptors *descriptors,
                                    const Trace__ProcessDescriptor *process) {
    const char *command = process->n_cmdline ? process->cmdline[0] : NULL;
    return name_process(descriptors->threads->profile, process->pid,
                        process->process_name ? process->process_name : command);
}

thread_id descriptors_read_thread(struct descriptors *descriptors, struct sequence *sequence,
                                  const Trace__ThreadDescriptor *thread) {
    struct profile *profile = descriptors->threads->profile;
    sequence->thread = thread->has_pid ? tasks_thread_in(&profile->tasks, thread->pid, thread->tid)
                                       : tasks_thread(&profile->tasks, thread->tid);
    if (thread->has_reference_timestamp_us)
        sequence->reference_us = thread->reference_timestamp_us;
    threads_name(descriptors->threads, sequence->thread,
                 profile_intern(profile, thread->thread_name), THREADS_OWN_NAME);
    return sequence->thread;
}

struct descriptor *descriptors_find(struct descriptors *descriptors, uint64_t uuid) {
    uint32_t *index = map_insert(&descriptors->indexes, uuid);
    if (!*index) {
        /* Track 0 is the whole trace's, and needs no description. */
        vector_push(&descriptors->known,
                    (struct descriptor){uuid, .multiplier = 1, .is_described = !uuid});
        *index = (uint32_t)descriptors->known.count;
    }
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
        descriptor->process = descriptors_read_process(descriptors, track->process);
    if (track->thread)
        descriptor->thread = descriptors_read_thread(descriptors, sequence, track->thread);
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
}
