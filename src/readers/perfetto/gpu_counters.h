/* The counters that a GPU's driver samples. */
#pragma once

#include "readers/perfetto/sequence.h"
#include "readers/perfetto/tracks.h"

struct gpu_counters {
    struct tracks *tracks;
    VECTOR(struct gpu_counter) described;
    struct interned shared; /* by id, the index of a counter that every sequence may use */
    vector_i64 latest_ns;   /* of the readings, by the id of their stream */
};

void gpu_counters_read_interned(struct gpu_counters *gpu, struct sequence *sequence,
                                const Trace__InternedData *data);
void gpu_counters_read(struct gpu_counters *gpu, const struct sequence *sequence, int64_t time_ns,
                       const Trace__GpuCounters *readings);
void gpu_counters_free(struct gpu_counters *gpu);
