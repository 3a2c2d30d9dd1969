/* What the tracing service and the recorder say of the capture itself: its span, its machine and
 * its losses. */
#pragma once

#include "model/profile.h"
#include "proto/trace.pb-c.h"

struct service {
    struct profile *profile;
    /* These are 0 until the trace says. */
    int64_t started_ns, disabled_ns;
    unsigned perfetto_version, kernel_major, kernel_minor;
    uint64_t size_limit_bytes;
    bool keeps_earlier_ftrace;
    /* The running totals that are in the findings already. */
    uint64_t overwritten_count, discarded_count, damaged_count, failed_flush_count;
};

void service_read_event(struct service *service, int64_t time_ns, const Trace__ServiceEvent *event);
void service_read_config(struct service *service, const Trace__ConfigSummary *config);
void service_read_stats(struct service *service, const Trace__TraceStats *stats);
void service_read_system(struct service *service, const Trace__SystemInfo *system);
void service_read_notes(struct service *service, const Trace__RecorderNotes *notes);
/* Widens the profile's span to the time for which the capture ran. */
void service_note_times(const struct service *service);
/* `size` is that of the whole trace. */
void service_finish(const struct service *service, uint64_t size);
