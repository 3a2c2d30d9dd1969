/* A session on a thread of its own, so that the screen never waits. The screen hands it jobs, which
 * run between reads, and gets them back with their results. One thread calls these functions. */
#pragma once

#include "loader/session.h"

enum {
    JOB_SLOTS = 32
};

/* The first member of the caller's own struct, which holds the question and the answer. */
struct job {
    /* Below JOB_SLOTS. A new job replaces, and cancels, the one in its slot. Lower slots run first.
     */
    int slot;
    /* Runs on the loader's thread. */
    bool (*run)(struct job *job, struct session *session, struct error *error);
    /* Releases the job and any answer still in it, on either thread. */
    void (*release)(struct job *job);
    /* Filled in by the loader. */
    bool succeeded;
    struct error error;
    uint64_t version; /* of the data that it saw */
    int64_t cost_ns;  /* for pacing refreshes while data arrives */
};

struct loader;

/* Takes the session, and starts reading at once. */
struct loader *loader_start(struct session *session);
/* Releases the jobs that it still holds. Results must not be used afterwards. */
void loader_stop(struct loader *loader);

/* Readable when a job has finished or the status has changed, until loader_take() returns NULL.
 * Once a file is read and named, nothing wakes either thread. */
int loader_fd(const struct loader *loader);
struct load_status loader_status(struct loader *loader);

void loader_submit(struct loader *loader, struct job *job);
/* Returns a finished job, which the caller now owns, or NULL. A replaced job never comes back. */
struct job *loader_take(struct loader *loader);
