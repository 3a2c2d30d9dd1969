#include "readers/perfetto/importer.h"

#include "readers/perfetto/android.h"
#include "readers/perfetto/counters.h"
#include "readers/perfetto/cpu_samples.h"
#include "readers/perfetto/deobfuscation.h"
#include "readers/perfetto/ftrace.h"
#include "readers/perfetto/gpu_counters.h"
#include "readers/perfetto/heap_dumps.h"
#include "readers/perfetto/problems.h"
#include "readers/perfetto/track_events.h"

enum {
    FIRST_VERSION_WITH_ALL_COUNTS = 50,
    MOST_SEQUENCES = 1 << 18,
};

struct importer {
    struct profile *profile;
    VECTOR(struct sequence *) sequences;
    struct map sequence_indexes; /* by id; index + 1 */
    struct sequence *last_sequence;
    int64_t latest_ns;   /* which a packet with no time takes */
    uint32_t machine_id; /* of the first packet, which is the one machine that is read */
    bool has_news;
    int64_t malformed_count, stateless_count; /* since the last settling */

    struct clocks clocks;
    struct service service;
    struct undecoded undecoded;
    struct code code;
    struct deobfuscation deobfuscation;
    struct cpu_samples cpu_samples;
    struct heap_dumps heap_dumps;
    struct tracks tracks;
    struct threads threads;
    struct descriptors descriptors;
    struct track_events track_events;
    struct ftrace ftrace;
    struct counters counters;
    struct gpu_counters gpu_counters;
    struct android android;
};

struct importer *importer_create(struct profile *profile) {
    struct importer *self = memory_zeroed(1, sizeof *self);
    *self = (struct importer){
        .profile = profile,
        .service = {profile},
        .code = {profile},
        .deobfuscation = {profile},
        .cpu_samples = {profile, &self->code},
        .heap_dumps = {profile, &self->code},
        .tracks = {profile},
        .threads = {profile, &self->tracks},
        .descriptors = {&self->threads},
        .track_events = {profile, &self->tracks, &self->descriptors, &self->clocks,
                         &self->undecoded},
        .ftrace = {&self->threads, &self->clocks, &self->service, &self->undecoded},
        .counters = {&self->tracks, &self->clocks},
        .gpu_counters = {&self->tracks},
        .android = {&self->threads, &self->clocks},
    };
    clocks_init(&self->clocks, profile);
    return self;
}

void importer_free(struct importer *importer) {
    vector_each (sequence, &importer->sequences) {
        sequence_clear(*sequence);
        free(*sequence);
    }
    vector_free(&importer->sequences);
    map_free(&importer->sequence_indexes);
    clocks_free(&importer->clocks);
    undecoded_free(&importer->undecoded);
    code_free(&importer->code);
    deobfuscation_free(&importer->deobfuscation);
    cpu_samples_free(&importer->cpu_samples);
    heap_dumps_free(&importer->heap_dumps);
    tracks_free(&importer->tracks);
    threads_free(&importer->threads);
    descriptors_free(&importer->descriptors);
    track_events_free(&importer->track_events);
    ftrace_free(&importer->ftrace);
    counters_free(&importer->counters);
    gpu_counters_free(&importer->gpu_counters);
    android_free(&importer->android);
    free(importer);
}

/* NULL when there are too many. */
static struct sequence *find_sequence(struct importer *importer, uint32_t id) {
    if (importer->last_sequence && importer->last_sequence->id == id)
        return importer->last_sequence;
    if (importer->sequences.count == MOST_SEQUENCES && !map_get(&importer->sequence_indexes, id))
        return NULL;
    uint32_t *index = map_insert(&importer->sequence_indexes, id);
    if (!*index) {
        vector_push(&importer->sequences,
                    memory_copy(&(struct sequence){id}, sizeof(struct sequence)));
        *index = (uint32_t)importer->sequences.count;
    }
    return importer->last_sequence = importer->sequences.items[*index - 1];
}

static void read_state(struct importer *importer, struct sequence *sequence,
                       const struct packet *packet) {
    /* The service also marks the first packet of every sequence. */
    if (packet->follows_loss && sequence->has_packets && !packet->is_first)
        problems_add(importer->profile, PROBLEM_SEQUENCE_GAP, 1);
    sequence->has_packets = true;
    sequence->writer_pid = packet->writer_pid;
    if (packet->clears_state)
        sequence_clear(sequence);
    if (packet->clears_state || packet->follows_loss)
        sequence->has_state = packet->clears_state;
    for (const struct packet_state *state = packet->states; state; state = state->next) {
        if (state->field == FIELD_INTERNED_DATA) {
            sequence_read_interned(sequence, &importer->code, state->message);
            gpu_counters_read_interned(&importer->gpu_counters, sequence, state->message);
        } else if (state->field == FIELD_CLOCK_SNAPSHOT) {
            clocks_read_snapshot(&importer->clocks, sequence->id, state->message);
        } else {
            const Trace__PacketDefaults *defaults = state->message;
            sequence_read_defaults(sequence, importer->profile, defaults);
            if (defaults->perf_sample_defaults)
                cpu_samples_read_defaults(&importer->cpu_samples, sequence,
                                          defaults->perf_sample_defaults);
        }
    }
}

static bool has_snapshot(const struct packet *packet) {
    for (const struct packet_state *state = packet->states; state; state = state->next)
        if (state->field == FIELD_CLOCK_SNAPSHOT)
            return true;
    return false;
}

static int64_t time_of(struct importer *importer, const struct sequence *sequence,
                       const struct packet *packet) {
    /* A snapshot sets an incremental clock, so its own time must not move that on. */
    if (!packet->has_timestamp || (!packet->field && has_snapshot(packet)))
        return importer->latest_ns;
    uint32_t clock_id = packet->clock_id ? packet->clock_id : sequence->defaults.clock_id;
    int64_t time_ns =
        clocks_convert(&importer->clocks, sequence->id,
                       clock_id ? clock_id : TRACE__CLOCK_ID__BOOTTIME, packet->timestamp);
    importer->latest_ns = MAX(importer->latest_ns, time_ns);
    return time_ns;
}

static void read_system_info(struct importer *importer, const Trace__SystemInfo *system) {
    service_read_system(&importer->service, system);
    unsigned version = importer->service.perfetto_version;
    importer->cpu_samples.counts_include_others = version
                                                      ? version < FIRST_VERSION_WITH_ALL_COUNTS
                                                      : system->android_build_fingerprint != NULL;
}

/* These return false for a packet of another kind. */
static bool read_profile(struct importer *importer, struct sequence *sequence, int64_t time_ns,
                         const struct packet *packet) {
    switch (packet->field) {
    case FIELD_PERF_SAMPLE:
        cpu_samples_read_perf(&importer->cpu_samples, sequence, time_ns, packet->payload);
        return true;
    case FIELD_STACK_SAMPLE:
        cpu_samples_read_stack(&importer->cpu_samples, sequence, time_ns, packet->payload);
        return true;
    case FIELD_STREAMING_PROFILE:
        cpu_samples_read_streaming(&importer->cpu_samples, sequence, &importer->clocks,
                                   packet->payload);
        return true;
    case FIELD_PROFILE_PACKET:
        heap_dumps_read(&importer->heap_dumps, sequence, time_ns, packet->payload);
        return true;
    case FIELD_MODULE_SYMBOLS:
        code_read_symbols(&importer->code, packet->payload);
        return true;
    case FIELD_DEOBFUSCATION:
        deobfuscation_read(&importer->deobfuscation, packet->payload);
        return true;
    default:
        return false;
    }
}

static bool read_events(struct importer *importer, struct sequence *sequence, int64_t time_ns,
                        const struct packet *packet) {
    switch (packet->field) {
    case FIELD_TRACK_EVENT:
        track_events_read(&importer->track_events, sequence, time_ns, packet->payload);
        return true;
    case FIELD_FTRACE_EVENTS:
        ftrace_read_bundle(&importer->ftrace, packet->payload);
        return true;
    case FIELD_PROCESS_STATS:
        counters_read_processes(&importer->counters, time_ns, packet->payload);
        return true;
    case FIELD_SYSTEM_STATS:
        counters_read_system(&importer->counters, time_ns, packet->payload);
        return true;
    case FIELD_BATTERY:
        counters_read_battery(&importer->counters, time_ns, packet->payload);
        return true;
    case FIELD_POWER_RAILS:
        counters_read_rails(&importer->counters, time_ns, packet->payload);
        return true;
    case FIELD_GPU_COUNTERS:
        gpu_counters_read(&importer->gpu_counters, sequence, time_ns, packet->payload);
        return true;
    case FIELD_GPU_MEMORY: {
        const Trace__GpuMemory *memory = packet->payload;
        tracks_add_value(&importer->tracks, counters_gpu_memory(&importer->tracks, memory), time_ns,
                         (double)memory->size);
        return true;
    }
    case FIELD_ANDROID_LOG:
        android_read_log(&importer->android, packet->payload);
        return true;
    case FIELD_FRAME_TIMELINE:
        android_read_frame(&importer->android, time_ns, packet->payload);
        return true;
    default:
        return false;
    }
}

static bool read_description(struct importer *importer, struct sequence *sequence, int64_t time_ns,
                             const struct packet *packet) {
    switch (packet->field) {
    case FIELD_TRACK_DESCRIPTOR:
        descriptors_read_track(&importer->descriptors, sequence, packet->payload);
        return true;
    case FIELD_THREAD_DESCRIPTOR:
        descriptors_read_thread(&importer->descriptors, sequence, packet->payload);
        return true;
    case FIELD_PROCESS_DESCRIPTOR:
        descriptors_read_process(&importer->descriptors, sequence, packet->payload);
        return true;
    case FIELD_PROCESS_TREE:
        descriptors_read_tree(&importer->descriptors, time_ns, packet->payload);
        return true;
    case FIELD_SERVICE_EVENT:
        service_read_event(&importer->service, time_ns, packet->payload);
        return true;
    case FIELD_TRACE_CONFIG:
        service_read_config(&importer->service, packet->payload);
        return true;
    case FIELD_TRACE_STATS:
        service_read_stats(&importer->service, packet->payload);
        return true;
    case FIELD_FTRACE_STATS:
        ftrace_read_stats(&importer->ftrace, packet->payload);
        return true;
    case FIELD_SYSTEM_INFO:
        read_system_info(importer, packet->payload);
        return true;
    case FIELD_RECORDER_NOTES:
        service_read_notes(&importer->service, packet->payload);
        return true;
    default:
        return packet->field == FIELD_PACKAGES_LIST;
    }
}

void importer_read(void *owner, const struct packet *packet) {
    struct importer *importer = owner;
    importer->has_news = true;
    if (packet->is_malformed) {
        importer->malformed_count++;
        return;
    }
    if (!importer->sequences.count)
        importer->machine_id = packet->machine_id;
    if (packet->machine_id != importer->machine_id || packet_is_compressed(packet)) {
        problems_add(importer->profile,
                     packet_is_compressed(packet) ? PROBLEM_BAD_COMPRESSION : PROBLEM_OTHER_MACHINE,
                     1);
        return;
    }
    struct sequence *sequence = find_sequence(importer, packet->sequence_id);
    if (!sequence) {
        problems_add_not_decoded(importer->profile, "packets of more than 262,144 writers", 1);
        return;
    }
    read_state(importer, sequence, packet);
    if (packet->needs_state && !sequence->has_state) {
        importer->stateless_count++;
        return;
    }
    int64_t time_ns = time_of(importer, sequence, packet);
    if (packet->field && !read_profile(importer, sequence, time_ns, packet) &&
        !read_events(importer, sequence, time_ns, packet) &&
        !read_description(importer, sequence, time_ns, packet))
        undecoded_count(&importer->undecoded, UNDECODED_PACKET, packet->field);
}

/* The span is measured afresh, because it shrinks when early events turn out to be incomplete. */
static void measure_span(struct importer *importer) {
    struct profile *profile = importer->profile;
    profile->has_time = false;
    service_note_times(&importer->service);
    tracks_note_times(&importer->tracks);
    vector_each (table, &profile->tables) {
        vector_each (block, &(*table)->blocks) {
            profile_note_time(profile, block->first_ns);
            profile_note_time(profile, block->last_ns);
        }
    }
    vector_each (dump, &profile->heap_dumps)
        profile_note_time(profile, dump->time_ns);
    if (!profile->timeline.logs.count)
        return;
    /* The log's buffers reach back far before the capture. */
    if (!importer->service.started_ns)
        profile_note_time(profile, profile->timeline.logs.items[0].time_ns);
    profile_note_time(
        profile, MAX(vector_last(&profile->timeline.logs).time_ns, importer->service.started_ns));
}

static void settle(struct importer *importer, bool is_end) {
    problems_add(importer->profile, PROBLEM_MALFORMED_PACKET, importer->malformed_count);
    problems_add(importer->profile, PROBLEM_STATE_MISSING, importer->stateless_count);
    importer->malformed_count = importer->stateless_count = 0;
    importer->has_news = false;
    clocks_settle(&importer->clocks);
    cpu_samples_settle(&importer->cpu_samples);
    deobfuscation_settle(&importer->deobfuscation);
    undecoded_settle(&importer->undecoded, importer->profile);
    descriptors_settle(&importer->descriptors);
    tracks_settle(&importer->tracks, is_end);
    measure_span(importer);
}

void importer_settle(struct importer *importer) {
    if (importer->has_news)
        settle(importer, false);
}

bool importer_finish(struct importer *importer, uint64_t size) {
    heap_dumps_finish(&importer->heap_dumps);
    threads_finish(&importer->threads);
    service_finish(&importer->service, size);
    settle(importer, true);
    return importer->sequences.count;
}
