/* This process's ring to the recorder. Writing is safe on any thread and in signal handlers. */
#pragma once

#include "agent/agent.h"

/* A record that is being written. */
struct record {
    struct agent_ring *ring;
    uint64_t start, next;
};

/* Makes a ring and hands it over. `flags` are enum agent_hello_flags. */
bool channel_open(uint64_t flags);
void channel_close(void);
bool channel_is_open(void);
/* True for one caller in a child whose parent had opened a channel. */
bool channel_claim_after_fork(void);
bool channel_is_recorder_alive(void);
/* Before an exec: sees to it that the new program will reach the recorder, or tells that it won't.
 */
void channel_prepare_exec(void);
/* Tells the recorder that a process or a program runs without the agent. */
void channel_tell_of_missed_program(void);

void channel_count_dropped(enum agent_record kind);
/* Whether the recorder has stalled with the ring full, so that a stack is not worth taking. The
 * record is then counted as dropped. */
bool channel_drops_early(void);

/* Reserves a record with `words` after its first. When the ring is full, a caller that `may_wait`
 * does so for as long as the recorder makes progress. Failure counts the record as dropped. */
bool channel_begin(struct record *record, enum agent_record kind, size_t words, bool may_wait);
void channel_put(struct record *record, const void *bytes, size_t size);
void channel_commit(const struct record *record, enum agent_record kind);
/* A whole record that holds one text. */
bool channel_send_text(enum agent_record kind, const char *text, bool may_wait);
