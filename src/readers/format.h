/* What a reader of one format provides. Bytes go in and the model comes out: a reader knows nothing
 * of views. It counts what it skips in the profile's health, and fails only when nothing can be
 * read. Input arrives with gzip and zstd already unwrapped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "model/profile.h"

struct binaries;

/* How much of a file's start a format is shown, when there is that much. */
enum {
    FORMAT_HEAD_BYTES = 64 << 10
};

struct read_context {
    struct profile *profile;
    const char *path; /* of the input; "-" for standard input */
    /* Finds ELF files, for formats that must unwind or hold no names. For this thread only. */
    struct binaries *binaries;
    int64_t gmon_rate_hz; /* replaces the rate that a gmon.out states; 0 keeps it */
    /* A whole-file reader calls this every few ms, with the model consistent, so that queries can
     * run. It stops, successfully, when this returns false. Never NULL. */
    bool (*pause)(void *owner, uint64_t done_bytes, uint64_t total_bytes);
    void *owner;
};

/* A format has either the four streaming functions or read_whole. */
struct format {
    const char *name;
    /* `is_all` says that the file ends with `head`. Without it, `head` can be shorter than
     * FORMAT_HEAD_BYTES on a live input, and the question is asked again as more arrives. */
    bool (*recognise)(const uint8_t *head, size_t size, bool is_all);

    /* The context outlives the reader. Input may be cut anywhere, with the same result. When feed
     * returns, the model is consistent and no other thread is touching it. */
    void *(*open)(const struct read_context *context);
    bool (*feed)(void *reader, const uint8_t *bytes, size_t size, struct error *error);
    bool (*finish)(void *reader, struct error *error);
    void (*close)(void *reader);

    /* Reads by offset, never through mmap, so that a file that shrinks is no crash. */
    bool (*read_whole)(const struct read_context *context, int fd, uint64_t size,
                       struct error *error);
};

extern const struct format perfetto_format, perf_data_format, perf_pipe_format,
    simpleperf_trace_format, gmon_format, pprof_format, perf_script_format, folded_format;
