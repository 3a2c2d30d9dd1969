#include "readers/perf/event_names.h"

#include <stdint.h>

#include "base/memory.h"

static const char *const hardware_events[] = {
    "cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_events[] = {
    "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
    "minor-faults", "major-faults", "alignment-faults", "emulation-faults",
};

static char *cache_event_name(uint32_t config) {
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const operations[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
    if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(operations) || result > 1)
        return NULL;
    return memory_format("%s-%s", caches[cache], operations[operation][result]);
}

char *event_generic_name(const struct perf_event_attr *attr) {
    /* The upper half names the kind of core, on machines that have several. */
    uint32_t config = (uint32_t)attr->config;
    if (attr->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware_events))
        return memory_text(hardware_events[config]);
    if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software_events))
        return memory_text(software_events[config]);
    return attr->type == PERF_TYPE_HW_CACHE ? cache_event_name(config) : NULL;
}
