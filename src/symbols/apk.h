/* Native libraries inside an APK, or any other zip file. */
#pragma once

#include "symbols/image.h"

/* Calls `visit` with the first bytes of each library: enough for its header and its build id. */
bool apk_list(const char *path,
              void (*visit)(void *context, const char *member, const struct image *head),
              void *context, struct error *error);
struct image *apk_extract(const char *path, const char *member, struct error *error);
/* Finds the start of the uncompressed, page-aligned library that `*offset` lies in. */
bool apk_find_library_start(int fd, uint64_t *offset);
