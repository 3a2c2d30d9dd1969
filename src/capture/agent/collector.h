/* Turns what the agents of a capture send into rows of a profile. One thread uses it. */
#pragma once

#include "capture/agent/link.h"
#include "model/profile.h"

struct collector;
struct images;

/* What is wrong with the capture is added to the profile's health. All of these outlive the result.
 */
struct collector *collector_create(const struct agent_settings *settings, struct profile *profile,
                                   struct images *images);
void collector_free(struct collector *collector);

/* Takes over the link. */
void collector_add(struct collector *collector, const struct link *link);
/* Reads every ring for a bounded time. Returns how many words the fullest gave. */
size_t collector_read(struct collector *collector);
/* Gives the processes that have ended their last dump, and lets them go. */
void collector_sweep(struct collector *collector);
/* Dumps the heap of every process. */
void collector_dump(struct collector *collector, int64_t time_ns);
/* Stops the agents, reads what is left and lets every process go. */
void collector_finish(struct collector *collector);

/* The link of each process in turn; NULL past the last. */
const struct link *collector_link(const struct collector *collector, size_t index);
/* A process that has had its last dump, each once; 0 when there are no more. */
process_id collector_take_ended(struct collector *collector);
