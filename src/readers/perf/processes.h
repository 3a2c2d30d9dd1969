/* Follows threads and their address spaces across fork, exec and exit. */
#pragma once

#include "readers/perf/address_space.h"

enum {
    /* A process is sampled for a moment after its exit is announced, so its space is kept until
     * this many others have ended. */
    PROCESSES_LINGERING = 256
};

/* Zeroed but for the first two fields is empty. */
struct processes {
    struct profile *profile;
    struct images *images;
    VECTOR(struct process_state) states; /* by process */
    VECTOR(bool) running;                /* by thread */
    process_id ended[PROCESSES_LINGERING];
    size_t ended_count;
};

struct task_numbers {
    int32_t pid, tid;
};

thread_id processes_thread(struct processes *processes, struct task_numbers task);
struct address_space *processes_space(struct processes *processes, thread_id thread);
/* The same for a sample whose user code is at `address`. In the kernel's exec, that is still the
 * code of the program before. */
struct address_space *processes_sampled_space(struct processes *processes, thread_id thread,
                                              uint64_t address, bool is_in_kernel);

/* `is_new` is false when a recorder only lists a thread that was there before. */
void processes_fork(struct processes *processes, struct task_numbers child,
                    struct task_numbers parent, bool is_new);
void processes_name(struct processes *processes, struct task_numbers task, const char *name,
                    bool is_exec);
void processes_exit(struct processes *processes, struct task_numbers task);
/* Reads a running process from /proc, if it is still there. */
void processes_add_running(struct processes *processes, int32_t pid);
/* Takes the names that JIT compilers wrote after the last sample. */
void processes_finish(struct processes *processes);
void processes_free(struct processes *processes);
