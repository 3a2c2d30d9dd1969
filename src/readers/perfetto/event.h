/* One thing that happened on a track, on its way into the timeline. */
#pragma once

#include "model/profile.h"

enum event_kind {
    EVENT_BEGIN,
    EVENT_BEGIN_ONCE, /* does nothing while a slice with its cookie is open */
    EVENT_END,
    EVENT_INSTANT,
    EVENT_VALUE,
    EVENT_STATE,
    EVENT_WAKING, /* does nothing to a thread that can run already */
    EVENT_LOG,
};

struct event {
    int64_t time_ns;
    union {
        uint64_t cookie; /* pairs the begin and the end of slices that may overlap */
        double value;
        struct {
            thread_id thread;
            uint16_t cpu;
            uint8_t state;
        } change;
        struct {
            thread_id thread;
            uint8_t priority, buffer;
        } log;
    };
    string_id name, arguments; /* of a log line: its tag and its message */
    int32_t rank; /* orders events of one time; equal ones keep their order of arrival */
    uint8_t kind; /* enum event_kind */
    bool is_from_kernel;
    bool is_optional; /* an end that is no fault when nothing is open */
};

typedef VECTOR(struct event) event_list;

static inline bool event_precedes(const struct event *a, const struct event *b) {
    return a->time_ns < b->time_ns || (a->time_ns == b->time_ns && a->rank < b->rank);
}
