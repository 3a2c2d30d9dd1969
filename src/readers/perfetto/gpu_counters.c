#include "readers/perfetto/gpu_counters.h"

#include "readers/perfetto/problems.h"

enum {
    LOOKS_FORWARD = 2
};

struct gpu_counter {
    string_id name;
    bool looks_forward, has_gpu;
    int32_t gpu;
};

static uint64_t key_of(uint64_t descriptor_iid, uint32_t counter_id) {
    return map_pair((uint32_t)descriptor_iid, counter_id);
}

static void describe(struct gpu_counters *gpu, struct interned *table,
                     const Trace__GpuCounters__Interned *entry) {
    for (size_t i = 0; entry->counter_descriptor && i < entry->counter_descriptor->n_specs; i++) {
        const Trace__GpuCounters__Specification *spec = entry->counter_descriptor->specs[i];
        interned_put(table, key_of(entry->iid, spec->counter_id), (uint32_t)gpu->described.count);
        vector_push(&gpu->described,
                    (struct gpu_counter){profile_intern(gpu->tracks->profile, spec->name),
                                         spec->value_direction == LOOKS_FORWARD, entry->has_gpu_id,
                                         entry->gpu_id});
    }
}

void gpu_counters_read_interned(struct gpu_counters *gpu, struct sequence *sequence,
                                const Trace__InternedData *data) {
    for (size_t i = 0; i < data->n_gpu_counter_descriptors; i++)
        describe(gpu, &sequence->tables[TABLE_GPU_COUNTERS], data->gpu_counter_descriptors[i]);
}

static struct gpu_counter find_counter(const struct gpu_counters *gpu,
                                       const struct sequence *sequence, uint64_t descriptor_iid,
                                       uint32_t id) {
    struct profile *profile = gpu->tracks->profile;
    struct gpu_counter counter = {0};
    uint32_t index;
    if (interned_find(descriptor_iid ? &sequence->tables[TABLE_GPU_COUNTERS] : &gpu->shared,
                      key_of(descriptor_iid, id), &index))
        counter = gpu->described.items[index];
    if (!counter.name) {
        problems_add(profile, PROBLEM_UNDESCRIBED_COUNTER, 1);
        counter.name = profile_intern(profile, "GPU counter");
    }
    return counter;
}

/* Most readings tell of the time since the one before, so that is where their value starts. */
static int64_t start_of_reading(struct gpu_counters *gpu, const struct stream *stream,
                                int64_t time_ns) {
    vector_extend(&gpu->latest_ns, (size_t)stream->id + 1);
    int64_t start_ns = stream->count ? MIN(gpu->latest_ns.items[stream->id], time_ns) : time_ns;
    gpu->latest_ns.items[stream->id] = time_ns;
    return start_ns;
}

void gpu_counters_read(struct gpu_counters *gpu, const struct sequence *sequence, int64_t time_ns,
                       const Trace__GpuCounters *readings) {
    describe(gpu, &gpu->shared,
             &(Trace__GpuCounters__Interned){.counter_descriptor = readings->counter_descriptor});
    for (size_t i = 0; i < readings->n_counters; i++) {
        const Trace__GpuCounters__Reading *reading = readings->counters[i];
        struct gpu_counter counter =
            find_counter(gpu, sequence, readings->counter_descriptor_iid, reading->counter_id);
        uint32_t gpu_id = (uint32_t)(counter.has_gpu ? counter.gpu : readings->gpu_id);
        struct stream *stream = tracks_find(
            gpu->tracks, (struct track_key){STREAM_COUNTER, counter.name,
                                            .id = map_pair(gpu_id, reading->counter_id)});
        bool is_double = reading->value_case == TRACE__GPU_COUNTERS__READING__VALUE_DOUBLE_VALUE;
        tracks_add_value(gpu->tracks, stream,
                         counter.looks_forward ? time_ns : start_of_reading(gpu, stream, time_ns),
                         is_double ? reading->double_value : (double)reading->int_value);
    }
}

void gpu_counters_free(struct gpu_counters *gpu) {
    vector_free(&gpu->described);
    interned_free(&gpu->shared);
    vector_free(&gpu->latest_ns);
}
