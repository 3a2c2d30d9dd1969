/* The recorder's end of agent/protocol.h: the socket that agents connect to, and their rings.
 * A program can scribble on its ring, so nothing in one is trusted. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "agent/protocol.h"
#include "base/error.h"
#include "base/vector.h"

struct link {
    pid_t pid;
    struct agent_hello hello;
    struct agent_ring *ring;
    uint64_t position;
    bool is_corrupt;
};

struct link_listener {
    int fd, file_fd; /* -1 for none */
    const struct agent_settings *settings;
    VECTOR(int) quiet; /* accepted, but yet to say hello */
};

/* Fills in the addresses and the secret of `settings`, which must outlive the listener. */
bool link_listen(struct link_listener *listener, struct agent_settings *settings,
                 struct error *error);
/* Returns false when no more agents are waiting. One whose ring cannot be used has none. */
bool link_accept(struct link_listener *listener, struct link *link);
/* Listens on a file too, if the link's process has asked for that. */
void link_answer_request(struct link_listener *listener, const struct link *link);
void link_stop_listening(struct link_listener *listener);

struct link_record {
    enum agent_record kind;
    size_t count;
    uint64_t words[AGENT_MOST_RECORD_WORDS + 1]; /* after its first; a zero follows them */
};

/* Takes the next record, if it is finished. With `skips_unfinished`, for a process that is no
 * longer writing, those behind an unfinished one are reached too. */
bool link_read(struct link *link, bool skips_unfinished, struct link_record *record);
/* Lets the agent use the room of what has been read. */
void link_release_room(struct link *link);
/* Tells the agent to record no more. */
void link_stop(struct link *link);
void link_close(struct link *link);
