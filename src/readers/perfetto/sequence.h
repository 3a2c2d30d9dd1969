/* What the packets of one writer share. */
#pragma once

#include "readers/perfetto/stack_tables.h"

typedef VECTOR(uint64_t) vector_u64;

enum sequence_table {
    TABLE_CATEGORIES,
    TABLE_EVENT_NAMES,
    TABLE_ANNOTATION_NAMES,
    TABLE_ANNOTATION_VALUES,
    TABLE_LOG_BODIES,
    TABLE_SOURCE_LOCATIONS, /* as text */
    TABLE_SAMPLE_THREADS,
    TABLE_SAMPLE_CPUS,
    TABLE_SAMPLE_COUNTERS, /* the index in `sample_counters` */
    TABLE_COUNTER_SUMS,    /* by a track's uuid, the index in `counter_sums` */
    TABLE_GPU_COUNTERS,    /* by descriptor and id, the index among all GPU counters */
    TABLE_COUNT,
};

/* What a StackSample's weight measures. */
struct sample_counter {
    string_id name, unit;
    int64_t multiplier;
    bool holds_totals;
};

struct sequence_defaults {
    uint32_t clock_id;
    uint64_t track_uuid;
    vector_u64 counter_uuids, double_counter_uuids;
    struct sample_counter sample_counter;
};

struct sequence {
    uint32_t id;
    int32_t writer_pid; /* as the tracing service sees it; 0 when unknown */
    bool has_packets;
    bool has_state; /* nothing was lost since the state was last cleared */

    /* From here to `thread`, clearing starts afresh. */
    struct sequence_defaults defaults;
    struct interned tables[TABLE_COUNT];
    struct stack_tables stacks;
    VECTOR(struct sample_counter) sample_counters;
    VECTOR(double) counter_sums;

    /* For events that name no track, and times that count on from the one before. */
    thread_id thread;
    int64_t reference_us;

    /* Each belongs to the module that reads such packets, and is NULL until one comes. */
    struct sampler *sampler;
    struct heap_source *heap_source;
};

void sequence_clear(struct sequence *sequence);
void sequence_read_defaults(struct sequence *sequence, struct profile *profile,
                            const Trace__PacketDefaults *defaults);
void sequence_read_interned(struct sequence *sequence, struct code *code,
                            const Trace__InternedData *data);

/* These read what a packet may have either in place or interned. */
struct sample_counter sequence_sample_counter(struct profile *profile,
                                              const Trace__StackSample__Counter *counter);
thread_id sequence_sample_thread(struct profile *profile, const Trace__StackSample__Task *task);
string_id sequence_source_location(struct profile *profile, const Trace__SourceLocation *location);
