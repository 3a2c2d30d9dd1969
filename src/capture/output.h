/* The file that a recorder appends to. It only ever grows by whole packets, so it opens whatever
 * happens. The caller locks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct capture_output {
    char *path;
    int fd;
    bool is_file;         /* with a lock and a state; not a pipe or a device */
    bool has_old_content; /* which stays until there is something to replace it with */
    bool is_foreign;      /* what is written is no trace, so packets cannot be added */
    uint64_t size;
    struct buffer held; /* the start of a stream's next packet */
};

/* Takes the lock. A file that has content is refused unless `may_overwrite`. */
bool output_create(struct capture_output *output, const char *path, bool may_overwrite,
                   struct error *error);
/* Takes the lock of a capture whose recorder has gone, and cuts it to whole packets. */
bool output_reopen(struct capture_output *output, const char *path, struct error *error);
/* Drops the old content. */
bool output_begin(struct capture_output *output, struct error *error);
/* Writes all of it or, to a file, none. */
bool output_append(struct capture_output *output, const void *bytes, size_t size,
                   struct error *error);
/* Writes the whole packets that these bytes complete, and holds the rest. */
bool output_append_stream(struct capture_output *output, const void *bytes, size_t size,
                          struct error *error);
/* Releases the lock. A file to which nothing was written is removed. */
void output_close(struct capture_output *output);
