/* The ELF files in the folders, files and APKs that the user named. Zeroed is empty. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

struct catalog_entry {
    const char *path;
    const char *member; /* of the APK at `path`, or NULL */
    const char *build_id;
    uint16_t machine;
    bool is_given; /* by its own name, and not through a folder or an APK */
};

struct catalog {
    VECTOR(struct catalog_entry) entries;
    vector_text unread_folders;
    struct arena texts;
    bool has_paths;
};

bool catalog_add_path(struct catalog *catalog, const char *path, struct error *error);
/* Lists the folders that were added. Returns false when cancelled, and starts again next time. */
bool catalog_read_folders(struct catalog *catalog, const atomic_bool *cancel);
void catalog_free(struct catalog *catalog);
