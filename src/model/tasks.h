/* Processes and threads. Every id indexes its vector, and item 0 of each stands for "unknown". */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/pool.h"
#include "base/vector.h"

typedef uint32_t process_id;
typedef uint32_t thread_id;

struct process {
    int64_t pid;
    string_id name;
    thread_id main_thread; /* 0 until tasks_add_main_thread() */
};

struct thread {
    int64_t tid;
    process_id process;
    string_id name;
};

struct tasks {
    VECTOR(struct process) processes;
    VECTOR(struct thread) threads;
    struct map process_ids, thread_ids;
};

void tasks_init(struct tasks *tasks);
void tasks_free(struct tasks *tasks);

/* These return whichever now has that number, adding it on first use. */
process_id tasks_process(struct tasks *tasks, int64_t pid);

static inline thread_id tasks_thread(struct tasks *tasks, int64_t tid) {
    uint32_t *id = map_insert(&tasks->thread_ids, (uint64_t)tid);
    if (!*id) {
        *id = (thread_id)tasks->threads.count;
        vector_push(&tasks->threads, (struct thread){.tid = tid});
    }
    return *id;
}

/* The same, in a known process. A tid that another process had is taken to be reused. */
thread_id tasks_thread_in(struct tasks *tasks, int64_t pid, int64_t tid);

/* Gives the process a main thread, which stands for it where weight goes by thread. */
void tasks_add_main_thread(struct tasks *tasks, process_id process);
/* After these, the number means a new thread or process. */
void tasks_end_thread(struct tasks *tasks, int64_t tid);
void tasks_end_process(struct tasks *tasks, int64_t pid);

/* The process's own name, else its main thread's; the thread's, else for a main thread its
 * process's. 0 when neither is known. */
string_id tasks_process_name(const struct tasks *tasks, process_id process);
string_id tasks_thread_name(const struct tasks *tasks, thread_id thread);
