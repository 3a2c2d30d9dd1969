/* Brings the times of every clock onto the trace's own, through the snapshots read so far. */
#pragma once

#include "model/profile.h"
#include "proto/trace.pb-c.h"

struct clocks {
    struct profile *profile;
    uint32_t trace_clock;
    bool has_snapshot;
    int64_t unknown_count; /* of times that could not be converted, since the last settling */
    VECTOR(struct clock) known;
    struct map indexes; /* by clock and, for a private one, sequence; index + 1 */
};

/* Times stay within this of zero (146 years), so that the difference of any two fits. */
#define CLOCKS_LIMIT_NS (INT64_MAX / 2)

static inline int64_t clocks_bound(int64_t time_ns) {
    return MAX(-CLOCKS_LIMIT_NS, MIN(time_ns, CLOCKS_LIMIT_NS));
}

void clocks_init(struct clocks *clocks, struct profile *profile);
void clocks_free(struct clocks *clocks);

void clocks_read_snapshot(struct clocks *clocks, uint32_t sequence_id,
                          const Trace__ClockSnapshot *snapshot);
/* Each call moves an incremental clock on. A time that cannot be converted is kept as it is. */
int64_t clocks_convert_other(struct clocks *clocks, uint32_t sequence_id, uint32_t clock_id,
                             uint64_t time);

static inline int64_t clocks_convert(struct clocks *clocks, uint32_t sequence_id, uint32_t clock_id,
                                     uint64_t time) {
    return clock_id == clocks->trace_clock
               ? clocks_bound((int64_t)time)
               : clocks_convert_other(clocks, sequence_id, clock_id, time);
}

/* Older Chrome packets count microseconds of the monotonic clock. */
int64_t clocks_convert_legacy(struct clocks *clocks, int64_t time_us);

/* Reports the times that could not be converted. */
void clocks_settle(struct clocks *clocks);
