/* Finds threads by number and time, since numbers are reused and events come out of order. */
#pragma once

#include "readers/perfetto/tracks.h"

/* The time of a name that the program gave itself, which no other replaces. */
#define THREADS_OWN_NAME INT64_MAX

struct thread_life {
    bool has_ended;
    thread_id previous; /* that had the same number */
    thread_id creator;  /* whose process it shares */
    int64_t ended_ns, named_ns;
    int64_t renamed_ns, listed_ns; /* the latest of each, for the name of a main thread's process */
    struct stream *states, *slices;
};

struct threads {
    struct profile *profile;
    struct tracks *tracks;
    VECTOR(struct thread_life) lives; /* by thread */
    struct map private_ids;           /* by pid and tid */
};

static inline struct thread_life *threads_life(struct threads *threads, thread_id thread) {
    vector_extend(&threads->lives, (size_t)thread + 1);
    return &threads->lives.items[thread];
}

/* Adds the thread on first use. The idle thread, number 0, gives 0. */
thread_id threads_find(struct threads *threads, int64_t tid, int64_t time_ns);
/* The same, in a known process. */
thread_id threads_find_in(struct threads *threads, int64_t pid, int64_t tid, int64_t time_ns);
/* For a number that means nothing outside its process. No other function here finds the thread. */
thread_id threads_find_private(struct threads *threads, int32_t pid, int64_t tid);
/* The latest name stands. */
void threads_name(struct threads *threads, thread_id thread, string_id name, int64_t time_ns);
/* These two name a process by its main thread. A rename, as by exec(), outdates earlier lists. */
void threads_name_process(struct threads *threads, thread_id thread, string_id name,
                          int64_t time_ns);
void threads_rename(struct threads *threads, thread_id thread, string_id name, int64_t time_ns);
/* Does nothing to a thread whose process is known. */
void threads_place(struct threads *threads, thread_id thread, int64_t pid);
/* For a thread that `creator` started in its own process, which may not be known yet. */
void threads_place_beside(struct threads *threads, thread_id thread, thread_id creator);
void threads_end(struct threads *threads, thread_id thread, int64_t time_ns);
/* The kernel has freed the number, some time after its thread ended. */
void threads_release(struct threads *threads, int64_t tid, int64_t time_ns);
/* The kernel gives the number to a new thread, so one that ran under it before has ended. */
void threads_reclaim(struct threads *threads, int64_t tid, int64_t time_ns);

struct stream *threads_states(struct threads *threads, thread_id thread);
struct stream *threads_slices(struct threads *threads, thread_id thread);

void threads_finish(struct threads *threads);
void threads_free(struct threads *threads);
