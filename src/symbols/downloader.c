#include "symbols/downloader.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/memory.h"

/* The library is loaded on demand: it brings curl and some thirty others, which would take longer
 * to load than most reports take to run. */
struct downloader {
    void *client;
    int (*find[2])(void *client, const char *hex_id, int zero, char **path);
    void (*set_user_data)(void *client, const void *data);
    void (*end)(void *client);
};

static int is_cancelled(void *client, long done, long total) {
    void *(*get_user_data)(void *) = dlsym(RTLD_DEFAULT, "debuginfod_get_user_data");
    const atomic_bool *cancel = get_user_data ? get_user_data(client) : NULL;
    return cancel && *cancel;
}

struct downloader *downloader_create(void) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return NULL;
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        return NULL;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*set_progress)(void *, int (*)(void *, long, long)) =
        dlsym(library, "debuginfod_set_progressfn");
    struct downloader downloader = {
        .find[DEBUGINFOD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo"),
        .find[DEBUGINFOD_EXECUTABLE] = dlsym(library, "debuginfod_find_executable"),
        .set_user_data = dlsym(library, "debuginfod_set_user_data"),
        .end = dlsym(library, "debuginfod_end"),
    };
    /* The newest of these functions vouches for the others. */
    if (!downloader.set_user_data || !(downloader.client = begin()))
        return NULL;
    set_progress(downloader.client, is_cancelled);
    return memory_copy(&downloader, sizeof downloader);
}

char *downloader_fetch(struct downloader *downloader, enum debuginfod_kind kind,
                       const char *build_id, const atomic_bool *cancel) {
    char *path = NULL;
    downloader->set_user_data(downloader->client, cancel);
    int fd = downloader->find[kind](downloader->client, build_id, 0, &path);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}

void downloader_free(struct downloader *downloader) {
    if (downloader)
        downloader->end(downloader->client);
    free(downloader);
}
