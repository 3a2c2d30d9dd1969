/* The images that are open, each once. They live until the shelf is freed. Zeroed is empty. */
#pragma once

#include "base/pool.h"
#include "symbols/image.h"

struct shelf {
    struct pool keys;
    VECTOR(struct image *) images; /* by key */
};

/* `member` names a library in an APK, or is NULL. A non-zero `offset` lies in such a library,
 * whose path is then "X.apk!0xSTART". */
struct image *shelf_open(struct shelf *shelf, const char *path, const char *member, uint64_t offset,
                         struct error *error);
/* Leaves `fd` open. */
struct image *shelf_open_descriptor(struct shelf *shelf, int fd, const char *path,
                                    struct error *error);
struct image *shelf_vdso(struct shelf *shelf);
void shelf_free(struct shelf *shelf);
