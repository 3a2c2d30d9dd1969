/* A run of records that arrives in pieces, from a file's data section or from a pipe. It deals with
 * the records that recorders add, and hands the kernel's to a session. */
#pragma once

#include "base/error.h"
#include "readers/perf/session_state.h"

#define PERF_MAGIC "PERFILE2"

enum {
    PERF_MAGIC_BYTES = 8,
    PERF_PIPE_HEADER_BYTES = 16,
};

struct record_stream;

struct record_stream *record_stream_create(struct perf_session *session);
void record_stream_free(struct record_stream *stream);

/* Where the next bytes go, so that a file can be read straight there. */
uint8_t *record_stream_room(struct record_stream *stream, size_t *room);
/* Takes the `size` bytes that were put there. Returns false once the records have lost their
 * framing, after which nothing more can be read. */
bool record_stream_commit(struct record_stream *stream, size_t size);
/* Finishes the session too. `cut` is a sentence on why the recording is known to be incomplete, or
 * NULL. Fails when the recording is incomplete and has no sample. */
bool record_stream_finish(struct record_stream *stream, const char *cut, struct error *error);

/* Adds an event and its 64-bit ids. Fails past the limit on events. */
bool record_stream_add_event(struct perf_session *session, struct cursor attr, struct cursor ids);
