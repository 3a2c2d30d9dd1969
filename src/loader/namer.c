#include "loader/namer.h"

#include <sys/eventfd.h>

#include "base/thread.h"
#include "symbols/lookup.h"
#include "symbols/mapping.h"

bool namer_open(struct namer *namer, struct profile *profile, const struct load_options *options,
                int done_fd, struct error *error) {
    *namer = (struct namer){profile, binaries_create(), lookup_create(!options->skip_dwarf),
                            .done_fd = done_fd};
    vector_each (path, &options->symbol_paths)
        if (!binaries_add_path(namer->binaries, *path, error))
            return false;
    return !options->mapping_path || (namer->mapping = mapping_load(options->mapping_path, error));
}

static void *resolve(void *context) {
    struct namer *namer = context;
    lookup_resolve(namer->binaries, namer->batch, &namer->cancel);
    namer->is_resolved = true;
    eventfd_write(namer->done_fd, 1);
    return NULL;
}

static void take_batch(struct namer *namer, bool cancel) {
    if (!namer->batch)
        return;
    namer->cancel = cancel;
    pthread_join(namer->thread, NULL);
    lookup_apply(namer->profile, namer->batch);
    namer->batch = NULL;
    namer->cancel = namer->is_resolved = false;
}

void namer_close(struct namer *namer) {
    if (!namer->profile)
        return;
    take_batch(namer, true);
    mapping_free(namer->mapping);
    lookup_free(namer->lookup);
    binaries_free(namer->binaries);
}

bool namer_step(struct namer *namer, bool has_new_frames) {
    bool is_ready = namer->is_resolved;
    if (is_ready)
        take_batch(namer, false);
    if (!is_ready && !has_new_frames)
        return false;
    if (namer->mapping)
        mapping_apply(namer->mapping, namer->profile);
    if (!namer->batch && (namer->batch = lookup_collect(namer->lookup, namer->profile)))
        memory_check(thread_start(&namer->thread, resolve, namer, NULL) ? namer : NULL);
    return is_ready;
}

void namer_finish(struct namer *namer) {
    take_batch(namer, false);
    lookup_run(namer->lookup, namer->profile, namer->binaries);
    if (namer->mapping)
        mapping_apply(namer->mapping, namer->profile);
}

bool namer_add_path(struct namer *namer, const char *path, struct error *error) {
    take_batch(namer, true);
    bool is_added = binaries_add_path(namer->binaries, path, error);
    if (is_added)
        lookup_retry(namer->lookup, namer->profile);
    namer_step(namer, true);
    return is_added;
}
