/* Whole reads and writes, and files that are replaced in one step. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends the file to `out`; one of more than `limit` bytes is an error. Leaves errno set. */
bool file_read_all(const char *path, size_t limit, struct buffer *out, struct error *error);
/* Replaces `out` with the first `size` bytes of an open file, or as many as it still has. */
bool file_read_start(int fd, size_t size, struct buffer *out, struct error *error);
/* Returns less than `size` only at the end of the file, or -1 with errno set. */
ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset);
/* Fails with errno set. */
bool file_write_all(int fd, const void *bytes, size_t size);
/* Makes a folder and its parents, for the owner alone. */
bool file_make_folders(const char *path, struct error *error);
bool file_is_regular(const char *path);
/* Whether two paths name one regular file. */
bool file_is_same(const char *a, const char *b);
/* An open file with no name, in TMPDIR; -1 on failure. */
int file_open_scratch(struct error *error);

/* New content for a path, which keeps its old content until the new is whole. The result is
 * readable by its owner alone, unless it replaces a file, whose mode it takes. A device or a pipe
 * is written directly, and "-" is standard output. */
struct file_draft {
    FILE *stream;
    char *path, *temporary_path;
    bool is_named; /* a file is at `temporary_path` */
};

bool file_draft_open(struct file_draft *draft, const char *path, struct error *error);
/* One of these two ends every draft that was opened. Committing notices earlier write errors. */
bool file_draft_commit(struct file_draft *draft, struct error *error);
void file_draft_discard(struct file_draft *draft);
bool file_replace(const char *path, const void *bytes, size_t size, struct error *error);
