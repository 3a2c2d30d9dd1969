/* The counters of the system: memory, frequencies, the battery and power rails. Their names and
 * values follow trace_processor's. */
#pragma once

#include "readers/perfetto/clocks.h"
#include "readers/perfetto/tracks.h"

struct counters {
    struct tracks *tracks;
    struct clocks *clocks;
    VECTOR(struct rail) rails;
    struct map rail_indexes; /* by a hash of the trace's session and index; ours + 1 */
};

struct stream *counters_cpu_frequency(struct tracks *tracks, uint32_t cpu);
struct stream *counters_cpu_idle(struct tracks *tracks, uint32_t cpu);
struct stream *counters_gpu_frequency(struct tracks *tracks, uint32_t gpu);
struct stream *counters_gpu_memory(struct tracks *tracks, const Trace__GpuMemory *memory);

void counters_read_processes(struct counters *counters, int64_t time_ns,
                             const Trace__ProcessStats *stats);
void counters_read_system(struct counters *counters, int64_t time_ns,
                          const Trace__SystemStats *stats);
void counters_read_battery(struct counters *counters, int64_t time_ns,
                           const Trace__Battery *battery);
void counters_read_rails(struct counters *counters, int64_t time_ns,
                         const Trace__PowerRails *rails);
void counters_free(struct counters *counters);
