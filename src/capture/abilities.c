#include "capture/abilities.h"

#include <inttypes.h>

#include "agent/protocol.h"
#include "base/paths.h"
#include "capture/android/checks.h"
#include "capture/local/events.h"
#include "device/host.h"
#include "device/remote.h"
#include "symbols/table.h"

static void add(abilities *list, const char *name, bool is_available, const char *detail) {
    vector_push(list, (struct ability){memory_text(name), is_available, memory_text(detail)});
}

static bool list_phone(struct device *device, abilities *list, struct error *error) {
    struct android_ability found[ANDROID_ABILITY_COUNT];
    if (!android_list_abilities(device, found, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(found); i++)
        add(list, found[i].name, found[i].is_available, found[i].detail.message);
    return true;
}

static bool list_host(struct device *device, abilities *list, struct error *error) {
    cJSON *report = remote_ask(device, "doctor", error), *row;
    if (!report)
        return false;
    cJSON_ArrayForEach (row, cJSON_GetObjectItem(report, "rows"))
        add(list, remote_text(row, "name"), cJSON_IsTrue(cJSON_GetObjectItem(row, "available")),
            remote_text(row, "detail"));
    cJSON_Delete(report);
    return true;
}

static void add_cpu(abilities *list, bool has_agent) {
    struct events events = {0};
    struct error detail;
    bool has_events = events_prepare(&events, &(struct capture_options){.cpu = true}, &detail);
    if (has_events)
        error_set(&detail, "with perf events; kernel.perf_event_paranoid is %" PRId64,
                  proc_kernel_setting("perf_event_paranoid", 0));
    else if (events.choice.is_denied && has_agent)
        error_prefix(&detail, "only with the agent's timers, which see no kernel time");
    add(list, "cpu", has_events || (events.choice.is_denied && has_agent), detail.message);
    events_free(&events);
}

static void add_sampling(abilities *list) {
    static const struct {
        const char *name;
        enum host_sampling sampling;
        const char *use, *fix;
    } kinds[] = {
        {"kernel-frames", HOST_KERNEL_FRAMES, "stacks go on into the kernel",
         "run as root, or allow it with: sysctl kernel.perf_event_paranoid=1"},
        {"all-processes", HOST_ALL_PROCESSES, "with --all",
         "run as root, or allow it with: sysctl kernel.perf_event_paranoid=0"},
        {"hardware-events", HOST_HARDWARE_EVENTS, "with --event cpu-cycles and others",
         "no counters can be opened, as in most virtual machines; cpu-clock needs none"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        bool is_allowed = host_allows(kinds[i].sampling);
        add(list, kinds[i].name, is_allowed, is_allowed ? kinds[i].use : kinds[i].fix);
    }
}

static void add_kernel_symbols(abilities *list) {
    struct symbol_table table = {0};
    struct error why;
    bool is_read = symbol_table_read_kallsyms(&table, &why);
    add(list, "kernel-symbols", is_read, is_read ? "from /proc/kallsyms" : why.message);
    symbol_table_free(&table);
}

static void list_local(abilities *list) {
    char *agent = paths_shipped("../lib/stacktop", AGENT_LIBRARY);
    add_cpu(list, agent);
    add_sampling(list);
    add_kernel_symbols(list);
    char *heap = agent ? memory_format("of dynamically linked programs, with the agent %s", agent)
                       : memory_text("the agent " AGENT_LIBRARY " is neither beside stacktop nor "
                                     "in ../lib/stacktop: run 'make install' again");
    add(list, "heap", agent, heap);
    add(list, "system", false, "system traces need an Android device");
    free(heap);
    free(agent);
}

bool abilities_list(struct device *device, abilities *list, struct error *error) {
    if (device_kind(device) != DEVICE_LOCAL)
        return (device_is_adb(device) ? list_phone : list_host)(device, list, error);
    list_local(list);
    return true;
}

void abilities_free(abilities *list) {
    vector_each (ability, list) {
        free(ability->name);
        free(ability->detail);
    }
    vector_free(list);
}
