/* Source files, for showing a function's lines. Any thread may call. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct source {
    char *path;                 /* where it was found */
    VECTOR(const char *) lines; /* by number - 1, with tabs expanded; not yet printable */
    struct buffer text;
};

/* Tries the path that the compiler recorded, then ever shorter tails of it under each of `folders`
 * (for a file, its folder) and their parents, and under the current folder. */
bool source_read(struct source *source, const char *recorded_path, const vector_text *folders,
                 struct error *error);
void source_free(struct source *source);
