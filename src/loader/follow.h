/* One input on its way into a profile: a finished file, one that is being recorded, or a stream. */
#pragma once

#include "loader/session.h"
#include "readers/reader.h"

struct follow {
    char *path;
    struct profile *profile;
    struct read_context context;
    struct reader *reader;
    int fd;
    bool is_file, is_live, was_unlocked, is_finished;
    uint64_t done_bytes, total_bytes;
};

/* The caller then sets `context.pause` and `context.owner`. Close it also when this fails. */
bool follow_open(struct follow *follow, const char *path, const struct load_options *options,
                 struct error *error);
void follow_close(struct follow *follow);

enum follow_result {
    FOLLOW_READ,
    FOLLOW_IDLE, /* a live input has nothing new, or the input has ended */
    FOLLOW_FAILED,
};

/* Reads one piece through `scratch`. With `is_patient` it waits for a stream, and takes a file's
 * present end for its last. */
enum follow_result follow_step(struct follow *follow, struct buffer *scratch, bool is_patient,
                               struct error *error);
