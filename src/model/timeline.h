/* Events on tracks, on the profile's clock. Whatever a track holds is sorted by time, so that a
 * view finds each cell by binary search. Every id indexes its vector, and item 0 stands for "none".
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/pool.h"
#include "base/vector.h"
#include "model/tasks.h"

typedef uint32_t track_id;

#define SLICE_UNFINISHED INT64_MAX

/* An instant ends where it starts. */
struct slice {
    int64_t start_ns, end_ns;
    string_id name;
    /* Lines of "key=value", as one string. The category is the line "category=...", and a janky
     * frame has a line "jank=...". */
    string_id arguments;
};

/* The slices of one depth. They never overlap, and each lies within one of the lane above. */
typedef VECTOR(struct slice) slice_lane;

struct counter_value {
    int64_t time_ns;
    double value;
};

enum thread_state {
    STATE_UNKNOWN,
    STATE_RUNNING,
    STATE_RUNNABLE,
    STATE_SLEEPING,
    STATE_BLOCKED, /* uninterruptible */
    STATE_STOPPED,
    STATE_DEAD,
    STATE_COUNT,
};

/* Lasts until the next one on its track, or the end of the capture. */
struct state_change {
    int64_t time_ns;
    /* On a CPU's track, who runs (0 when idle). On a thread's, who woke it (0 when nobody did). */
    thread_id thread;
    uint16_t cpu;
    uint8_t state;  /* enum thread_state */
    bool is_waking; /* runnable because it was woken, not because it was preempted */
};

enum track_kind {
    TRACK_SLICES,
    TRACK_COUNTER,
    TRACK_THREAD_STATE,
    TRACK_CPU,
};

enum counter_role {
    COUNTER_PLAIN,
    COUNTER_RSS,            /* bytes */
    COUNTER_CPU_FREQUENCY,  /* kHz */
    COUNTER_CPU_IDLE,       /* the idle state; -1 outside one */
    COUNTER_RAIL_ENERGY,    /* uWs since boot */
    COUNTER_BATTERY_CHARGE, /* uAh */
    COUNTER_RAIL_POWER,     /* mW, from one reading of the rail's energy to the next */
};

struct track {
    enum track_kind kind;
    string_id name;
    /* The owner: a thread, else a process, else a CPU (-1 for none), else the whole system. */
    thread_id thread;
    process_id process;
    int32_t cpu;
    VECTOR(slice_lane) lanes;            /* TRACK_SLICES, by depth */
    VECTOR(struct counter_value) values; /* TRACK_COUNTER */
    string_id unit;
    enum counter_role role;
    VECTOR(struct state_change) states; /* TRACK_THREAD_STATE and TRACK_CPU */
};

struct log_line {
    int64_t time_ns;
    thread_id thread;
    string_id tag, message;
    uint8_t priority; /* Android's: 2 verbose to 7 fatal */
    uint8_t buffer;   /* Android's log id */
};

struct timeline {
    VECTOR(struct track) tracks;
    VECTOR(struct log_line) logs; /* sorted by time */
    int64_t sched_switch_count, slice_count, counter_value_count;
    /* Rises whenever events are changed or inserted anywhere but at the end of their track. */
    uint64_t rewrites;
};

void timeline_init(struct timeline *timeline);
/* Tracks are never removed, so one can be empty. */
track_id timeline_add_track(struct timeline *timeline, struct track track);
void timeline_free(struct timeline *timeline);
