#include "model/heap.h"

#include "model/profile.h"

struct samples *heap_changes(struct profile *profile) {
    static const struct metric metrics[] = {
        {"unreleased-bytes", "bytes", METRIC_LEVEL, .column = HEAP_NET_BYTES},
        {"unreleased-count", "count", METRIC_LEVEL, .column = HEAP_NET_COUNT},
        {"allocated-bytes", "bytes", METRIC_FLOW, .column = HEAP_ALLOCATED_BYTES},
        {"allocated-count", "count", METRIC_FLOW, .column = HEAP_ALLOCATED_COUNT},
        {"net-bytes", "bytes", METRIC_FLOW, .column = HEAP_NET_BYTES},
    };
    if (!profile->heap) {
        profile->heap = profile_add_samples(profile, SAMPLES_HEAP, HEAP_COLUMN_COUNT);
        for (size_t i = 0; i < COUNT_OF(metrics); i++) {
            struct metric metric = metrics[i];
            metric.samples = profile->heap;
            profile_add_metric(profile, metric);
        }
    }
    return profile->heap;
}

struct samples *heap_peaks(struct profile *profile) {
    if (!profile->heap_peaks) {
        struct samples *peaks = profile_add_samples(profile, SAMPLES_HEAP, HEAP_PEAK_COLUMN_COUNT);
        profile->heap_peaks = peaks;
        profile_add_metric(profile, (struct metric){"peak-bytes", "bytes", METRIC_LEVEL, peaks,
                                                    .column = HEAP_PEAK_BYTES});
        profile_add_metric(profile, (struct metric){"peak-count", "count", METRIC_LEVEL, peaks,
                                                    .column = HEAP_PEAK_COUNT});
    }
    return profile->heap_peaks;
}
