#include "readers/perfetto/undecoded.h"

#include <ctype.h>

#include "readers/perfetto/problems.h"

enum {
    MOST_KINDS = 256 /* the last takes the rest */
};

struct undecoded_count {
    enum undecoded_kind kind;
    uint32_t number;
    int64_t count;
};

struct field_name {
    uint32_t number;
    const char *name;
};

/* In these tables, a field with no name holds no events or measurements, so nothing is missed. */
static const struct field_name packets[] = {
    {4, "inode maps"},
    {5, "Chrome's older events"},
    {36},
    {46, "triggers"},
    {48},
    {49, "Perfetto's trace of itself"},
    {51},
    {53, "GPU render stages"},
    {56, "a Java heap graph"},
    {57, "graphics frame events"},
    {62, "Vulkan memory events"},
    {63, "GPU logs"},
    {65, "Vulkan calls"},
    {67},
    {68, "memory maps (smaps)"},
    {70, "the first state of the display"},
    {72},
    {73, "memory snapshots"},
    {74, "streamed allocations"},
    {75, "streamed frees"},
    {77, "energy estimates"},
    {78},
    {82, "name translation tables"},
    {83},
    {84, "statsd atoms"},
    {86, "system properties"},
    {89},
    {90},
    {91, "power state residency"},
    {92, "network packets"},
    {95, "Windows ETW events"},
    {99, "V8 code events"},
    {107},
    {109, "triggers"},
    {113, "triggers"},
    {115, "kernel wake locks"},
    {116, "app wake locks"},
    {117, "generic kernel task states"},
    {118, "generic kernel CPU frequencies"},
    {119, "CPU time by user"},
    {120, "generic kernel task names"},
    {121, "input device events"},
    {122, "generic kernel process lists"},
    {123},
    {124},
    {126},
    {127},
    {128},
    {129, "generic GPU frequencies"},
    {130},
    {131, "ART's reports on its heap"},
    {132, "the systemd journal"},
    {134},
};

static const struct field_name kernel_events[] = {
    {5}, /* the flags that any event may have */
    {67, "cgroup_attach_task"},
    {68, "cgroup_mkdir"},
    {70, "cgroup_rmdir"},
    {73, "cgroup_release"},
    {313, "rss_stat, for the memory of another process"},
    {12, "cpu_frequency_limits"},
    {14, "clock_enable"},
    {15, "clock_disable"},
    {16, "clock_set_rate"},
    {18, "sched_blocked_reason"},
    {21, "ipi_entry"},
    {22, "ipi_exit"},
    {23, "ipi_raise"},
    {24, "softirq_entry"},
    {25, "softirq_exit"},
    {26, "softirq_raise"},
    {35, "lowmemory_kill"},
    {36, "irq_handler_entry"},
    {37, "irq_handler_exit"},
    {45, "block_rq_issue"},
    {46, "mm_vmscan_direct_reclaim_begin"},
    {47, "mm_vmscan_direct_reclaim_end"},
    {48, "mm_vmscan_kswapd_wake"},
    {49, "mm_vmscan_kswapd_sleep"},
    {50, "binder_transaction"},
    {51, "binder_transaction_received"},
    {52, "binder_set_priority"},
    {56, "workqueue_activate_work"},
    {57, "workqueue_execute_end"},
    {58, "workqueue_execute_start"},
    {59, "workqueue_queue_work"},
    {97, "mm_filemap_add_to_page_cache"},
    {98, "mm_filemap_delete_from_page_cache"},
    {125, "block_rq_complete"},
    {237, "sched_process_exec"},
    {239, "sched_process_fork"},
    {242, "sched_process_wait"},
    {323, "binder_transaction_alloc_buf"},
    {324, "signal_deliver"},
    {325, "signal_generate"},
    {326, "oom_score_adj_update"},
    {327, "generic"},
    {328, "mm_event_record"},
    {329, "sys_enter"},
    {330, "sys_exit"},
    {333, "sde_tracing_mark_write"},
    {335, "ion_stat"},
    {341, "thermal_temperature"},
    {342, "cdev_update"},
    {348, "dpu_tracing_mark_write"},
    {350, "mali_tracing_mark_write"},
    {351, "dma_heap_stat"},
    {359, "rss_stat_throttled"},
    {404, "wakeup_source_activate"},
    {405, "wakeup_source_deactivate"},
    {437, "funcgraph_entry"},
    {438, "funcgraph_exit"},
    {485, "binder_command"},
    {486, "binder_return"},
};

static const struct field_name event_fields[] = {
    {2, "thread times of slices"},
    {8, "instruction counts of slices"},
    {17, "thread times of slices"},
    {20, "instruction counts of slices"},
    {36, "flows between slices"},
    {42, "flows between slices"},
    {47, "flows between slices"},
    {48, "flows between slices"},
    {52},
    {53},
    {54},
    {55, "call stacks of slices"},
    {56, "call stacks of slices"},
    {57},
};

static const struct field_name *find(const struct field_name *names, size_t count,
                                     uint32_t number) {
    for (size_t i = 0; i < count; i++)
        if (names[i].number == number)
            return &names[i];
    return NULL;
}

void undecoded_count(struct undecoded *undecoded, enum undecoded_kind kind, uint32_t number) {
    uint32_t index = map_get(&undecoded->indexes, map_pair(kind, number));
    if (!index && undecoded->counts.count < MOST_KINDS) {
        vector_push(&undecoded->counts, (struct undecoded_count){kind, number});
        map_put(&undecoded->indexes, map_pair(kind, number), (uint32_t)undecoded->counts.count);
    }
    undecoded->counts.items[(index ? index : undecoded->counts.count) - 1].count++;
}

void undecoded_count_fields(struct undecoded *undecoded, enum undecoded_kind kind,
                            const ProtobufCMessage *message) {
    for (size_t i = 0; i < message->n_unknown_fields; i++)
        undecoded_count(undecoded, kind, message->unknown_fields[i].tag);
}

/* NULL when it is not worth a finding. */
static char *describe(enum undecoded_kind kind, uint32_t number) {
    const struct field_name *known;
    switch (kind) {
    case UNDECODED_PACKET:
        if (!(known = find(packets, COUNT_OF(packets), number)))
            return memory_format("packets with field %u", number);
        return known->name ? memory_text(known->name) : NULL;
    case UNDECODED_KERNEL_EVENT:
        if (!(known = find(kernel_events, COUNT_OF(kernel_events), number)))
            return memory_format("the ftrace event with field %u", number);
        return known->name ? memory_format("the ftrace event %s", known->name) : NULL;
    case UNDECODED_EVENT_FIELD:
        if (!(known = find(event_fields, COUNT_OF(event_fields), number)))
            return memory_text("typed arguments of slices");
        return known->name ? memory_text(known->name) : NULL;
    case UNDECODED_LEGACY_PHASE:
        return memory_format("Chrome events of phase %c",
                             number < 128 && isgraph((int)number) ? (char)number : '?');
    default:
        return memory_format("track events of type %u", number);
    }
}

void undecoded_settle(struct undecoded *undecoded, struct profile *profile) {
    vector_each (entry, &undecoded->counts) {
        char *what = entry->count ? describe(entry->kind, entry->number) : NULL;
        if (what)
            problems_add_not_decoded(profile, what, entry->count);
        free(what);
        entry->count = 0;
    }
}

void undecoded_free(struct undecoded *undecoded) {
    vector_free(&undecoded->counts);
    map_free(&undecoded->indexes);
}
