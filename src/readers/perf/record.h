/* The layout of perf records. A record that is passed here is whole, but need not be aligned. */
#pragma once

#include <linux/perf_event.h>

#include "readers/perf/cursor.h"

/* The types that recorders add to the kernel's. */
enum record_type {
    RECORD_FIRST_OF_RECORDER = 64,
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_STAT = 76,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_SIZED = 83,
    RECORD_FIRST_OF_SIMPLEPERF = 32768,
    RECORD_KERNEL_SYMBOLS = 32769,
    RECORD_OLD_SYMBOL = 32771,
    RECORD_SPLIT = 32772,
    RECORD_SPLIT_END = 32773,
    RECORD_EVENT_IDS = 32774,
};

/* The fields of a sample that a profile needs. The pointers are into the record. */
struct sample_record {
    uint64_t ip, time_ns, period;
    int32_t pid, tid;
    uint32_t cpu; /* UINT32_MAX when unknown */
    uint16_t mode;
    struct cursor counters; /* for record_next_counter() */
    const uint8_t *chain, *branches, *registers, *stack;
    size_t chain_count, branch_count, stack_size;
    size_t stack_room; /* of which the copy filled `stack_size` */
    uint64_t register_abi;
};

/* What follows the body of the kernel's other records. */
struct record_trailer {
    int32_t pid, tid;
    uint64_t time_ns;
};

static inline struct perf_event_header record_header(const uint8_t *record) {
    struct perf_event_header header;
    memcpy(&header, record, sizeof header);
    return header;
}

static inline struct cursor record_body(const uint8_t *record) {
    const size_t header_size = sizeof(struct perf_event_header);
    return (struct cursor){record + header_size, record_header(record).size - header_size};
}

/* Takes a whole record, its header included. Both cursors fail when there is none. */
struct cursor record_take(struct cursor *records);
/* An attr of any version; fields that it lacks are zero. */
struct perf_event_attr record_read_attr(struct cursor bytes);

/* These two give 0 when the record does not say. Every event keeps its id in the same place. */
uint64_t record_event_id(const struct perf_event_attr *attr, const uint8_t *record);
uint64_t record_time(const struct perf_event_attr *attr, const uint8_t *record);

struct record_trailer record_read_trailer(const struct perf_event_attr *attr,
                                          const uint8_t *record);
/* Fails when the record is shorter than its fields. */
bool record_read_sample(const struct perf_event_attr *attr, const uint8_t *record,
                        struct sample_record *sample);
/* Takes the next of the counters that were read along with a sample. */
bool record_next_counter(const struct perf_event_attr *attr, struct cursor *counters, uint64_t *id,
                         uint64_t *value);
