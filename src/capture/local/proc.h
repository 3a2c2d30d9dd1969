/* What /proc and /sys say of this machine and its processes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vector.h"

typedef VECTOR(pid_t) vector_pid;

struct proc_status {
    pid_t parent;
    uint64_t start_ticks; /* tells it from a later process with the same pid */
};

/* Fails for a process that has ended, even if its parent has not yet noticed. */
bool proc_read_status(pid_t pid, struct proc_status *status);
/* Whether this is the name that the kernel keeps, which is cut to 15 bytes. */
bool proc_has_short_name(pid_t pid, const char *name);
/* The process that a thread belongs to; 0 when there is no such thread. */
pid_t proc_owner_of_thread(pid_t tid);

/* These append. */
void proc_list_processes(vector_pid *pids);
void proc_list_threads(pid_t pid, vector_pid *tids);
/* The children of those in `pids`, their children and so on, but never this process. */
void proc_add_descendants(vector_pid *pids);

/* Their numbers, each once. The caller frees the result. */
vector_u32 proc_online_cpus(void);

/* A number in /proc/sys/kernel. */
int64_t proc_kernel_setting(const char *name, int64_t fallback);
