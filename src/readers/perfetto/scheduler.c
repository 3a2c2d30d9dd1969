#include "readers/perfetto/scheduler.h"

/* Bits of the kernel's prev_state. The rest mark a preempted thread, in ways that vary. */
enum {
    KERNEL_SLEEPING = 0x1,
    KERNEL_UNINTERRUPTIBLE = 0x2,
    KERNEL_STOPPED_OR_TRACED = 0xc,
    KERNEL_EXITED = 0x30,
    KERNEL_PARKED = 0x40,
    KERNEL_IDLE = 0x80,
    OLD_KERNEL_DEAD = 0x40,
    OLD_KERNEL_PARKED = 0x200,
    OLD_KERNEL_NO_LOAD = 0x400,
};

static enum thread_state state_of(const struct scheduler *scheduler, int64_t bits) {
    if (bits & KERNEL_EXITED || (scheduler->has_old_states && bits & OLD_KERNEL_DEAD))
        return STATE_DEAD;
    if (bits & KERNEL_STOPPED_OR_TRACED)
        return STATE_STOPPED;
    if (bits & KERNEL_UNINTERRUPTIBLE)
        return bits & OLD_KERNEL_NO_LOAD ? STATE_SLEEPING : STATE_BLOCKED;
    int64_t sleeping = KERNEL_SLEEPING | (scheduler->has_old_states ? OLD_KERNEL_PARKED
                                                                    : KERNEL_PARKED | KERNEL_IDLE);
    return bits & sleeping ? STATE_SLEEPING : STATE_RUNNABLE;
}

static void set_state(struct threads *threads, thread_id thread, const struct cpu *cpu,
                      int64_t time_ns, enum thread_state state) {
    if (thread)
        tracks_add(threads->tracks, threads_states(threads, thread),
                   &(struct event){time_ns, .change = {0, cpu->number, state}, .kind = EVENT_STATE,
                                   .is_from_kernel = true});
}

static void set_occupant(struct tracks *tracks, struct cpu *cpu, int64_t time_ns, thread_id thread,
                         enum thread_state state) {
    if (!cpu->occupancy)
        cpu->occupancy =
            tracks_find(tracks, (struct track_key){STREAM_CPU, .cpu_plus_one = cpu->number + 1U});
    tracks_add(tracks, cpu->occupancy,
               &(struct event){time_ns, .change = {thread, cpu->number, state}, .kind = EVENT_STATE,
                               .is_from_kernel = true});
    cpu->running = thread;
    cpu->knows_running = state != STATE_UNKNOWN;
}

void scheduler_switch(const struct scheduler *scheduler, struct cpu *cpu, int64_t time_ns,
                      int64_t leaving_state, thread_id next) {
    struct threads *threads = scheduler->threads;
    enum thread_state state = state_of(scheduler, leaving_state);
    set_state(threads, cpu->running, cpu, time_ns, state);
    if (state == STATE_DEAD && cpu->running)
        threads_end(threads, cpu->running, time_ns);
    set_state(threads, next, cpu, time_ns, STATE_RUNNING);
    set_occupant(threads->tracks, cpu, time_ns, next, next ? STATE_RUNNING : STATE_SLEEPING);
}

void scheduler_wake(const struct scheduler *scheduler, int64_t time_ns, thread_id woken,
                    thread_id waker) {
    struct threads *threads = scheduler->threads;
    if (woken)
        tracks_add(threads->tracks, threads_states(threads, woken),
                   &(struct event){time_ns, .change = {waker, 0, STATE_RUNNABLE},
                                   .kind = EVENT_WAKING, .is_from_kernel = true});
}

void scheduler_lose_track(const struct scheduler *scheduler, struct cpu *cpu) {
    if (!cpu->knows_running)
        return;
    set_state(scheduler->threads, cpu->running, cpu, cpu->last_ns, STATE_UNKNOWN);
    set_occupant(scheduler->threads->tracks, cpu, cpu->last_ns, 0, STATE_UNKNOWN);
}
