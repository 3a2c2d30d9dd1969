/* Downloads from the servers in DEBUGINFOD_URLS, into debuginfod's own cache. */
#pragma once

#include <stdatomic.h>

enum debuginfod_kind {
    DEBUGINFOD_DEBUG_FILE,
    DEBUGINFOD_EXECUTABLE,
};

/* NULL when the variable is not set, or libdebuginfod is not installed. */
struct downloader *downloader_create(void);
/* The file's path, which the caller frees, or NULL. */
char *downloader_fetch(struct downloader *downloader, enum debuginfod_kind kind,
                       const char *build_id, const atomic_bool *cancel);
void downloader_free(struct downloader *downloader);
