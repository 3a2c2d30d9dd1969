/* What went wrong in a recording, counted cheaply and turned into findings now and then. */
#pragma once

#include <stdbool.h>

#include "model/health.h"

enum trouble {
    TROUBLE_RING_OVERRAN,
    TROUBLE_RECORDER_OVERRAN,
    TROUBLE_THROTTLED,
    TROUBLE_MALFORMED_SAMPLE,
    TROUBLE_MALFORMED_RECORD,
    TROUBLE_MALFORMED_FEATURE,
    TROUBLE_STACK_CUT,
    TROUBLE_STACK_ABSENT,
    TROUBLE_STACK_CUT_BY_RECORDER,
    TROUBLE_UNWINDING_FAILED,
    TROUBLE_CHAIN_ASTRAY,
    TROUBLE_CHAIN_CUT,
    TROUBLE_UNKNOWN_MACHINE,
    TROUBLE_DEFERRED_CHAIN,
    TROUBLE_HARDWARE_TRACE,
    TROUBLE_COUNTER_TOTALS,
    TROUBLE_OLD_SYMBOLS,
    TROUBLE_SPLIT_BY_THREAD,
    TROUBLE_COUNT,
};

/* Zeroed is none. */
struct troubles {
    int64_t counts[TROUBLE_COUNT];
};

void troubles_add(struct troubles *troubles, enum trouble trouble, uint64_t count);
/* Moves the counts into `health`. The cures for a live capture name stacktop's own options. */
void troubles_report(struct troubles *troubles, findings *health, bool is_live);
