/* Counts the programs that the kernel stops sampling as they start: those that gain privileges, or
 * that may be run but not read. All it tells of one is an exec and then an exit, with nothing
 * mapped between. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"

struct task_event {
    uint64_t time_ns;
    uint32_t type, pid;
};

/* Zeroed is empty. */
struct dropouts {
    int64_t count;
    VECTOR(struct task_event) pending; /* to be put in order, since each CPU has its own ring */
    struct map unmapped;               /* the pids that have mapped nothing since their exec */
};

/* Takes records that end in a time, an id and a CPU. None from before `complete_ns` is to come. */
void dropouts_read(struct dropouts *dropouts, const struct buffer *records, int64_t complete_ns);
void dropouts_free(struct dropouts *dropouts);
