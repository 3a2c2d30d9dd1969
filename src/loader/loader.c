#include "loader/loader.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"

#define PROGRESS_PERIOD_NS (30 * NS_PER_MS)

struct loader {
    struct session *session;
    pthread_t thread;
    int work_fd, news_fd; /* wake the loader and its caller */
    atomic_bool cancel, is_stopping;
    int64_t published_ns;

    pthread_mutex_t lock; /* guards what follows */
    struct job *waiting[JOB_SLOTS], *finished[JOB_SLOTS];
    int running_slot;
    struct load_status status;
};

static void release(struct job *job) {
    if (job)
        job->release(job);
}

static void publish(struct loader *loader, bool is_urgent) {
    int64_t now_ns = clock_now_ns();
    if (!is_urgent && now_ns - loader->published_ns < PROGRESS_PERIOD_NS)
        return;
    struct load_status status = session_status(loader->session);
    pthread_mutex_lock(&loader->lock);
    bool has_changed = status.version != loader->status.version ||
                       status.phase != loader->status.phase ||
                       status.is_naming != loader->status.is_naming;
    loader->status = status;
    pthread_mutex_unlock(&loader->lock);
    loader->published_ns = now_ns;
    if (has_changed)
        eventfd_write(loader->news_fd, 1);
}

static struct job *start_next(struct loader *loader) {
    struct job *job = NULL;
    pthread_mutex_lock(&loader->lock);
    for (int slot = 0; slot < JOB_SLOTS && !job && !loader->is_stopping; slot++) {
        job = loader->waiting[slot];
        loader->waiting[slot] = NULL;
    }
    loader->running_slot = job ? job->slot : -1;
    loader->cancel = loader->is_stopping;
    pthread_mutex_unlock(&loader->lock);
    return job;
}

static void run_job(struct loader *loader, struct job *job) {
    int64_t start_ns = clock_now_ns();
    job->version = session_status(loader->session).version;
    job->succeeded = job->run(job, loader->session, &job->error);
    job->cost_ns = clock_now_ns() - start_ns;
    pthread_mutex_lock(&loader->lock);
    bool is_wanted = !loader->cancel;
    if (is_wanted)
        loader->finished[job->slot] = job;
    loader->running_slot = -1;
    pthread_mutex_unlock(&loader->lock);
    if (is_wanted)
        eventfd_write(loader->news_fd, 1);
    else
        release(job);
}

static bool serve(void *context) {
    struct loader *loader = context;
    eventfd_read(loader->work_fd, &(eventfd_t){0});
    publish(loader, false);
    for (struct job *job; (job = start_next(loader));)
        run_job(loader, job);
    return !loader->is_stopping;
}

static void *work(void *context) {
    struct loader *loader = context;
    do {
        if (session_step(loader->session, serve, loader))
            continue;
        publish(loader, true);
        /* A pause inside the step may have used up the wake-up that asked to stop. */
        if (!loader->is_stopping)
            session_wait(loader->session, loader->work_fd);
    } while (serve(loader));
    return NULL;
}

struct loader *loader_start(struct session *session) {
    struct loader *loader = memory_zeroed(1, sizeof *loader);
    loader->session = session;
    loader->work_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    loader->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    loader->running_slot = -1;
    loader->status = session_status(session);
    pthread_mutex_init(&loader->lock, NULL);
    analysis_watch(session_analysis(session), &loader->cancel);
    memory_check(thread_start(&loader->thread, work, loader, NULL) ? loader : NULL);
    return loader;
}

void loader_stop(struct loader *loader) {
    if (!loader)
        return;
    pthread_mutex_lock(&loader->lock);
    loader->is_stopping = loader->cancel = true;
    pthread_mutex_unlock(&loader->lock);
    eventfd_write(loader->work_fd, 1);
    pthread_join(loader->thread, NULL);
    for (int slot = 0; slot < JOB_SLOTS; slot++) {
        release(loader->waiting[slot]);
        release(loader->finished[slot]);
    }
    session_close(loader->session);
    close(loader->work_fd);
    close(loader->news_fd);
    pthread_mutex_destroy(&loader->lock);
    free(loader);
}

int loader_fd(const struct loader *loader) {
    return loader->news_fd;
}

struct load_status loader_status(struct loader *loader) {
    pthread_mutex_lock(&loader->lock);
    struct load_status status = loader->status;
    pthread_mutex_unlock(&loader->lock);
    return status;
}

void loader_submit(struct loader *loader, struct job *job) {
    pthread_mutex_lock(&loader->lock);
    struct job *waiting = loader->waiting[job->slot], *finished = loader->finished[job->slot];
    loader->waiting[job->slot] = job;
    loader->finished[job->slot] = NULL;
    if (loader->running_slot == job->slot)
        loader->cancel = true;
    pthread_mutex_unlock(&loader->lock);
    eventfd_write(loader->work_fd, 1);
    release(waiting);
    release(finished);
}

struct job *loader_take(struct loader *loader) {
    eventfd_read(loader->news_fd, &(eventfd_t){0});
    struct job *job = NULL;
    pthread_mutex_lock(&loader->lock);
    for (int slot = 0; slot < JOB_SLOTS && !job; slot++) {
        job = loader->finished[slot];
        loader->finished[slot] = NULL;
    }
    pthread_mutex_unlock(&loader->lock);
    if (job)
        eventfd_write(loader->news_fd, 1);
    return job;
}
