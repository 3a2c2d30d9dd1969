/* Names one profile's frames on another thread, while the profile goes on loading. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "loader/session.h"

struct namer {
    struct profile *profile;
    struct binaries *binaries;
    struct lookup *lookup;
    struct mapping *mapping;
    struct lookup_batch *batch; /* the one that the thread has */
    pthread_t thread;
    atomic_bool is_resolved, cancel;
    int done_fd; /* the caller's eventfd, written when a batch is ready */
};

/* Close it also when this fails. Zeroed, it may be closed too. */
bool namer_open(struct namer *namer, struct profile *profile, const struct load_options *options,
                int done_fd, struct error *error);
void namer_close(struct namer *namer);

/* Applies a batch that is ready, and starts the next. Returns whether the profile changed. */
bool namer_step(struct namer *namer, bool has_new_frames);
/* Names everything before it returns. */
void namer_finish(struct namer *namer);
bool namer_add_path(struct namer *namer, const char *path, struct error *error);
