/* The inside of a session, for this folder alone. */
#pragma once

#include "readers/perf/images_state.h"
#include "readers/perf/order.h"
#include "readers/perf/processes.h"
#include "readers/perf/record.h"
#include "readers/perf/session.h"
#include "readers/perf/tally.h"
#include "readers/perf/troubles.h"

typedef VECTOR(uint64_t) address_list;

/* One of the kernel's counters for an event, such as that of one CPU. */
struct event_source {
    size_t event;
    uint64_t last_count;
};

struct perf_session {
    struct profile *profile;
    struct images *images;
    struct processes processes;
    struct address_space *kernel_space;
    struct tally tally;
    struct troubles troubles;
    /* Losses are announced as they happen, and newer recorders state their totals again. */
    uint64_t announced_losses, summed_losses, reported_losses;

    VECTOR(struct perf_event_attr) attrs; /* by event */
    VECTOR(struct event_source) sources;
    struct map source_ids; /* from the kernel's id to an index + 1 */

    struct order order;
    struct chunk *copies; /* where perf_session_queue() puts the next records */
    uint64_t round_limit_ns;

    struct unwinder *unwinder;
    address_list kernel_chain, user_chain;
};

/* Takes one of the kernel's records, which waits for its turn in `chunk`. One that is in no chunk
 * is applied at once. */
void perf_session_take(struct perf_session *session, const uint8_t *record, struct chunk *chunk);
/* perf_session_end_round() is these two steps. */
void perf_session_advance(struct perf_session *session);
/* Brings metrics, kernel names and health up to date with the records that were applied. */
void perf_session_publish(struct perf_session *session);
