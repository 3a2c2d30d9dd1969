/* R8 and ProGuard mapping files, which give Java and Kotlin methods their names back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "model/profile.h"

struct mapping;

struct mapping *mapping_load(const char *path, struct error *error);
void mapping_free(struct mapping *mapping);

/* Renames the FRAME_JAVA frames that arrived since the last call, and restates the
 * `mapping-applied` finding. A mapping serves one profile. Returns the frames changed in all. */
size_t mapping_apply(struct mapping *mapping, struct profile *profile);
