/* Turns the switches and wakings of one CPU into its occupancy and the states of threads. */
#pragma once

#include "readers/perfetto/threads.h"

struct cpu {
    uint16_t number;
    struct stream *occupancy;
    bool knows_running;
    thread_id running;
    int64_t last_ns; /* of its latest event */
};

struct scheduler {
    struct threads *threads;
    bool has_old_states; /* the kernel is older than 4.14 */
};

/* The thread that leaves is the CPU's `running`, which is 0 when that is not known. */
void scheduler_switch(const struct scheduler *scheduler, struct cpu *cpu, int64_t time_ns,
                      int64_t leaving_state, thread_id next);
void scheduler_wake(const struct scheduler *scheduler, int64_t time_ns, thread_id woken,
                    thread_id waker);
/* Says that the CPU's events after its latest one were lost. */
void scheduler_lose_track(const struct scheduler *scheduler, struct cpu *cpu);
