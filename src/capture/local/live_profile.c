#include "capture/local/live_profile.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/units.h"
#include "symbols/lookup.h"

enum {
    /* What is not found by then is looked up by whoever opens the capture on this machine. */
    LAST_LOOKUP_SECONDS = 10,
    LOOKUP_NICENESS = 10,
};

struct offered_file {
    int fd;
    char *path;
    int64_t pid;
};

/* While a batch is out, its thread owns the binaries. */
struct namer {
    struct lookup *lookup;
    struct binaries *binaries;
    struct lookup_batch *batch;
    pthread_t thread;
    atomic_bool is_cancelled;
    VECTOR(struct offered_file) offered;
};

struct live_profile *live_profile_create(struct recorder *recorder, int64_t clock_offset_ns) {
    struct live_profile *live = memory_zeroed(1, sizeof *live);
    live->recorder = recorder;
    live->profile = profile_create();
    live->binaries = binaries_create();
    struct perfetto_writer_setup setup = {
        .first_sequence_id = recorder_claim_sequences(recorder),
        .clock_offset_ns = clock_offset_ns,
        .compresses = true,
        .hides_kernel_addresses = true,
    };
    live->writer = perfetto_writer_create(live->profile, setup);
    live->namer = memory_zeroed(1, sizeof *live->namer);
    live->namer->lookup = lookup_create(true);
    live->namer->binaries = binaries_create();
    binaries_set_cancel(live->namer->binaries, &live->namer->is_cancelled);
    return live;
}

void live_profile_offer_file(void *live, int fd, const char *path, int64_t pid) {
    struct namer *namer = ((struct live_profile *)live)->namer;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0)
        vector_push(&namer->offered, (struct offered_file){copy, memory_text(path), pid});
}

static void adopt_offered(struct namer *namer) {
    vector_each (file, &namer->offered) {
        binaries_adopt_from(namer->binaries, file->fd, file->path, file->pid, NULL);
        free(file->path);
    }
    namer->offered.count = 0;
}

static void *resolve(void *argument) {
    struct namer *namer = argument;
    /* On Linux this is the thread's alone. The profiled program comes first. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + LOOKUP_NICENESS);
    lookup_resolve(namer->binaries, namer->batch, &namer->is_cancelled);
    return NULL;
}

static void send_batch(struct live_profile *live) {
    struct namer *namer = live->namer;
    adopt_offered(namer);
    namer->batch = lookup_collect(namer->lookup, live->profile);
    if (namer->batch && !thread_start(&namer->thread, resolve, namer, NULL)) {
        lookup_apply(live->profile, namer->batch);
        namer->batch = NULL;
    }
}

/* The batch's thread must have been joined. */
static void take_batch(struct live_profile *live) {
    lookup_apply(live->profile, live->namer->batch);
    live->namer->batch = NULL;
}

static void cancel_batch(struct live_profile *live) {
    if (!live->namer->batch)
        return;
    live->namer->is_cancelled = true;
    pthread_join(live->namer->thread, NULL);
    take_batch(live);
}

static bool write_out(struct live_profile *live) {
    perfetto_writer_drain(live->writer, &live->packets);
    bool is_written = recorder_append(live->recorder, live->packets.bytes, live->packets.size);
    live->packets.size = 0;
    return is_written;
}

bool live_profile_flush(struct live_profile *live) {
    struct namer *namer = live->namer;
    if (namer->batch && pthread_tryjoin_np(namer->thread, NULL) == 0)
        take_batch(live);
    if (!namer->batch)
        send_batch(live);
    return write_out(live);
}

static void finish_lookups(struct live_profile *live) {
    struct namer *namer = live->namer;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LAST_LOOKUP_SECONDS;
    while (namer->batch && pthread_timedjoin_np(namer->thread, NULL, &deadline) == 0) {
        take_batch(live);
        send_batch(live);
    }
    cancel_batch(live);
}

void live_profile_finish(struct live_profile *live) {
    if (!live_profile_flush(live))
        return;
    finish_lookups(live);
    write_out(live);
    vector_each (finding, &live->profile->health)
        recorder_say(live->recorder, "%s (%s): %s", finding->id,
                     units_format(finding->count, "count").text, finding->message);
}

void live_profile_free(struct live_profile *live) {
    if (!live)
        return;
    struct namer *namer = live->namer;
    cancel_batch(live);
    vector_each (file, &namer->offered) {
        close(file->fd);
        free(file->path);
    }
    vector_free(&namer->offered);
    lookup_free(namer->lookup);
    binaries_free(namer->binaries);
    free(namer);
    perfetto_writer_free(live->writer);
    binaries_free(live->binaries);
    profile_free(live->profile);
    buffer_free(&live->packets);
    free(live);
}
