/* What a trace says of its processes, its threads and the tracks of its track events. */
#pragma once

#include "readers/perfetto/sequence.h"
#include "readers/perfetto/threads.h"

struct descriptor {
    uint64_t uuid, parent_uuid;
    string_id name, unit;
    thread_id thread; /* these two when the track is a thread's or a process's own */
    process_id process;
    int64_t multiplier;
    bool is_described, is_incremental, stands_apart;
    struct stream *slices, *values; /* NULL until their first event */
};

struct owner {
    thread_id thread;
    process_id process;
    bool is_settled; /* no description on the way to it is missing */
};

struct descriptors {
    struct threads *threads;
    VECTOR(struct descriptor) known;
    struct map indexes;   /* by uuid; index + 1 */
    vector_u32 unsettled; /* of those that had events before their owner was known */
    struct map outer_ids; /* by a process and an id within its pid namespace */
    uint32_t last_index;  /* that was found */
    bool has_news;
};

void descriptors_read_tree(struct descriptors *descriptors, int64_t time_ns,
                           const Trace__ProcessTree *tree);
process_id descriptors_read_process(struct descriptors *descriptors,
                                    const struct sequence *sequence,
                                    const Trace__ProcessDescriptor *process);
/* The thread becomes the sequence's own. */
void descriptors_read_thread(struct descriptors *descriptors, struct sequence *sequence,
                             const Trace__ThreadDescriptor *thread);
void descriptors_read_track(struct descriptors *descriptors, struct sequence *sequence,
                            const Trace__TrackDescriptor *track);

/* Adds an undescribed one on first use. Valid until the next is added. */
struct descriptor *descriptors_find(struct descriptors *descriptors, uint64_t uuid);
struct owner descriptors_owner(const struct descriptors *descriptors,
                               const struct descriptor *descriptor);
/* Tracks of one name under one parent share a stream, in which the uuid is the cookie. One that has
 * no name takes `first_name`. */
struct stream *descriptors_slices(struct descriptors *descriptors, struct descriptor *descriptor,
                                  string_id first_name);
struct stream *descriptors_values(struct descriptors *descriptors, struct descriptor *descriptor);

/* Gives tracks the names and owners that were described after their first events. */
void descriptors_settle(struct descriptors *descriptors);
void descriptors_free(struct descriptors *descriptors);
