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
    /* A source is one of the kernel's counters for an event, such as that of one CPU. */
    vector_u32 source_events;
    struct map sources; /* from the kernel's id to an index + 1 */
    VECTOR(uint64_t) last_counts;
    struct map last_count_ids; /* by source and thread; an index + 1 */

    struct order order;
    struct chunk *copies; /* where perf_session_queue() puts the next records */
    uint64_t round_limit_ns;

    struct unwinder *unwinder;
    address_list kernel_chain, user_chain;
};

/* Takes one of the kernel's records, which waits for its turn in `chunk`. One that is in no chunk
 * is applied at once. */
void perf_session_take(struct perf_session *session, const uint8_t *record, struct chunk *chunk);
/* Records whose id is unknown belong to the first event, so a lone event needs no ids. */
void perf_session_add_id(struct perf_session *session, size_t event, uint64_t id);
/* The recorder has made a pass over all rings. Applies the records that no later one can precede,
 * which are those up to the latest time of the pass before. */
void perf_session_end_round(struct perf_session *session);
/* Brings metrics, kernel names and health up to date with the records that were applied. */
void perf_session_publish(struct perf_session *session);
