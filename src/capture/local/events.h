/* The kernel's sampling events for one capture, and the rings that they write to. */
#pragma once

#include "base/map.h"
#include "capture/local/event_choice.h"
#include "capture/local/proc.h"
#include "capture/local/rings.h"

struct cpu_ring {
    int cpu, fd;
    bool is_dead;
};

/* Zeroed is empty. Records are timed on CLOCK_MONOTONIC. */
struct events {
    struct event_choice choice;
    struct rings *rings;
    VECTOR(struct cpu_ring) cpus;
    VECTOR(int) fds;
    bool is_by_cpu; /* rather than by thread */
    struct map missed_cpus;
    int64_t refused_count; /* processes that were left out of an attach */
    /* A thread that was born during the attach can have inherited an event and got its own too. */
    bool may_overlap;
    struct map accepted_ids; /* by thread and CPU: the event whose samples count */
};

/* Chooses the event, and maps a ring for each CPU that is online. */
bool events_prepare(struct events *events, const struct capture_options *options,
                    struct error *error);

/* Each of these follows threads and child processes that are born later. */

/* From the process's next exec. */
bool events_attach_launched(struct events *events, pid_t pid, struct error *error);
/* Adds to `pids` their descendants, to which it attaches too. */
bool events_attach_running(struct events *events, vector_pid *pids, struct error *error);
bool events_attach_all(struct events *events, struct error *error);

/* Removes the second copy of the samples of a thread that has two events. */
void events_drop_duplicates(struct events *events, struct buffer *records);
/* How many more CPUs have come online on which nothing is sampled. */
int64_t events_count_missed_cpus(struct events *events);
void events_disable(struct events *events);
/* Appends a record with the total of lost records. A ring announces a loss only when it has
 * something more to write, so the last one would go unseen. */
void events_append_losses(const struct events *events, struct buffer *records);
void events_free(struct events *events);
