#include "ui/pickers/errand.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/paths.h"
#include "base/thread.h"
#include "capture/android/checks.h"

enum {
    FIRST_GAP_MS = 200, /* between the two listings that give the first CPU shares */
    REFRESH_MS = 1000,
    SSH_REFRESH_MS = 3000, /* each listing is a login */
};

struct errand {
    enum errand_kind kind;
    char *id, *path;
    struct cancel *cancel, *bell;
    pthread_t thread;
    bool has_thread;
    struct errand *predecessor; /* may still hold the device's USB interface */

    pthread_mutex_t lock; /* guards `fresh` */
    struct news fresh, shown;
};

static void free_news(struct news *news) {
    free(news->problem);
    device_entries_free(&news->entries);
    free(news->model);
    free(news->system);
    free(news->build_type);
    stored_files_free(&news->files);
    device_processes_free(&news->processes);
    device_apps_free(&news->apps);
    free(news->fetched_path);
    *news = (struct news){0};
}

static void free_errand(struct errand *errand) {
    if (errand->has_thread)
        pthread_join(errand->thread, NULL);
    free_news(&errand->fresh);
    free_news(&errand->shown);
    pthread_mutex_destroy(&errand->lock);
    cancel_free(errand->cancel);
    free(errand->id);
    free(errand->path);
    free(errand);
}

/* Takes over the news. */
static void publish(struct errand *errand, struct news *news, bool is_done,
                    const struct error *error) {
    news->has_arrived = true;
    news->problem = is_done ? NULL : memory_text(error->message);
    pthread_mutex_lock(&errand->lock);
    free_news(&errand->fresh);
    errand->fresh = *news;
    pthread_mutex_unlock(&errand->lock);
    cancel_trigger(errand->bell);
}

/* Returns false once the errand is cancelled. */
static bool rest(const struct errand *errand, int timeout_ms) {
    return poll(&(struct pollfd){cancel_fd(errand->cancel), POLLIN}, 1, timeout_ms) == 0;
}

static void pass_notice(void *errand, const char *message) {
    struct error notice;
    error_set(&notice, "%s", message);
    publish(errand, &(struct news){.is_waiting = true}, false, &notice);
}

static struct device *open_device(struct errand *errand, struct error *error) {
    struct device_options options = {errand->cancel, pass_notice, errand, .is_attended = true};
    return device_open(errand->id, &options, error);
}

static bool describe(struct device *device, struct news *news, struct error *error) {
    const struct device_description *description = device_describe(device, error);
    if (!description)
        return false;
    news->model = memory_text(description->model);
    news->system = memory_text(description->system);
    news->build_type = memory_text(description->build_type);
    news->platform = android_platform(description);
    return true;
}

static void watch(struct errand *errand) {
    do {
        struct news news = {0};
        struct error error;
        publish(errand, &news, device_list(&news.entries, errand->cancel, &error), &error);
        device_await_change(errand->cancel, clock_now_ns() + REFRESH_MS * NS_PER_MS);
    } while (rest(errand, 20));
}

static void inspect(struct errand *errand) {
    struct news news = {0};
    struct error error;
    struct device *device = open_device(errand, &error);
    bool is_done =
        device && describe(device, &news, &error) && stored_list(device, &news.files, &error);
    device_close(device);
    publish(errand, &news, is_done, &error);
}

static bool survey(struct errand *errand, struct device *device, bool is_first, struct news *news,
                   struct error *error) {
    const device_apps *apps =
        describe(device, news, error) ? device_list_apps(device, error) : NULL;
    if (!apps)
        return false;
    vector_each (app, apps) {
        vector_push(&news->apps, *app);
        vector_last(&news->apps).package = memory_text(app->package);
    }
    if (is_first) {
        if (!device_list_processes(device, &news->processes, error))
            return false;
        device_processes_free(&news->processes);
        rest(errand, FIRST_GAP_MS);
    }
    return device_list_processes(device, &news->processes, error);
}

/* A phone that has gone is waited for. A refused login is not tried again, lest it lock the user
 * out. */
static void follow_processes(struct errand *errand) {
    struct device *device = NULL;
    bool is_listed = false, is_phone = device_id_is_adb(errand->id);
    do {
        struct news news = {0};
        struct error error;
        bool is_connected = device ? is_listed || device_reconnect(device, &error)
                                   : !!(device = open_device(errand, &error));
        is_listed = is_connected && survey(errand, device, !is_listed, &news, &error);
        publish(errand, &news, is_listed, &error);
    } while (
        (is_listed || is_phone) &&
        rest(errand, device && device_kind(device) == DEVICE_SSH ? SSH_REFRESH_MS : REFRESH_MS));
    device_close(device);
}

static void fetch(struct errand *errand) {
    struct news news = {0};
    struct error error;
    struct device *device = open_device(errand, &error);
    char *folder = paths_data("pulled");
    news.fetched_path = device ? stored_fetch(device, errand->path, folder, &error) : NULL;
    free(folder);
    device_close(device);
    publish(errand, &news, news.fetched_path, &error);
}

static void *run(void *argument) {
    static void (*const works[])(struct errand *) = {[ERRAND_WATCH] = watch,
                                                     [ERRAND_INSPECT] = inspect,
                                                     [ERRAND_PROCESSES] = follow_processes,
                                                     [ERRAND_FETCH] = fetch};
    struct errand *errand = argument;
    if (errand->predecessor)
        free_errand(errand->predecessor);
    works[errand->kind](errand);
    return NULL;
}

void errands_begin(struct errands *errands) {
    *errands = (struct errands){cancel_create()};
}

void errands_end(struct errands *errands) {
    vector_each (errand, &errands->dismissed)
        free_errand(*errand);
    vector_free(&errands->dismissed);
    cancel_free(errands->bell);
}

static struct errand *take_predecessor(struct errands *errands, const char *id) {
    vector_each (slot, &errands->dismissed) {
        struct errand *errand = *slot;
        if (strcmp(errand->id, id) == 0) {
            *slot = errands->dismissed.items[--errands->dismissed.count];
            return errand;
        }
    }
    return NULL;
}

struct errand *errand_start(struct errands *errands, enum errand_kind kind, const char *id,
                            const char *path) {
    struct errand *errand = memory_zeroed(1, sizeof *errand);
    errand->kind = kind;
    errand->id = memory_text(id ? id : "");
    errand->path = memory_text(path ? path : "");
    errand->cancel = cancel_create();
    errand->bell = errands->bell;
    errand->predecessor = take_predecessor(errands, errand->id);
    pthread_mutex_init(&errand->lock, NULL);
    struct error error;
    errand->has_thread = thread_start(&errand->thread, run, errand, &error);
    if (!errand->has_thread) {
        errand_dismiss(errands, errand->predecessor);
        publish(errand, &(struct news){0}, false, &error);
    }
    return errand;
}

bool errand_collect(struct errand *errand) {
    pthread_mutex_lock(&errand->lock);
    bool has_news = errand->fresh.has_arrived;
    if (has_news) {
        free_news(&errand->shown);
        errand->shown = errand->fresh;
        errand->fresh = (struct news){0};
    }
    pthread_mutex_unlock(&errand->lock);
    return has_news;
}

const struct news *errand_news(const struct errand *errand) {
    return &errand->shown;
}

const char *errand_device(const struct errand *errand) {
    return errand->id;
}

void errand_dismiss(struct errands *errands, struct errand *errand) {
    if (!errand)
        return;
    cancel_trigger(errand->cancel);
    vector_push(&errands->dismissed, errand);
}
