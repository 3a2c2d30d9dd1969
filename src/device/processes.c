#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "device/private.h"
#include "device/remote.h"

static const char *const verdict_names[] = {
    [DEVICE_CAN_PROFILE] = "yes", [DEVICE_CANNOT_PROFILE] = "no", [DEVICE_MAY_PROFILE] = "maybe"};

const char *device_verdict_name(enum device_verdict verdict) {
    return verdict_names[verdict];
}

/* "83:07.25", with as many parts as it has colons. */
static int64_t parse_cpu_time(char **next) {
    double seconds = strtod(*next, next);
    while (**next == ':')
        seconds = seconds * 60 + strtod(*next + 1, next);
    return round_to_integer(seconds * NS_PER_SECOND);
}

/* PID UID RSS TIME+ CMDLINE. A kernel thread has no memory of its own. */
static void add_toybox_line(device_processes *processes, char *next) {
    struct device_process process = {.pid = (int32_t)strtol(next, &next, 10)};
    process.uid = strtoll(next, &next, 10);
    process.resident_bytes = wrapping_multiply(strtoll(next, &next, 10), 1024);
    process.cpu_time_ns = parse_cpu_time(&next);
    next += strspn(next, " ");
    size_t length = strlen(next);
    while (length && next[length - 1] == ' ')
        length--;
    if (process.pid <= 0 || !length || !process.resident_bytes)
        return;
    process.command = memory_text_sized(next, length);
    next[strcspn(next, " ")] = '\0';
    process.name = memory_text(text_base_name(next));
    vector_push(processes, process);
}

static bool list_phone(struct device *device, device_processes *processes, struct error *error) {
    const struct device_description *description = device_describe(device, error);
    const device_apps *apps = description ? device_list_apps(device, error) : NULL;
    struct device_command command = {
        DEVICE_WORDS("ps", "-A", "-w", "-o", "PID,UID,RSS,TIME+,CMDLINE")};
    struct device_result result;
    if (!apps || !device_run(device, &command, &result, error))
        return false;
    char *text = result.status == 0 ? buffer_text(&result.output) : NULL;
    for (char *line; (line = strsep(&text, "\n"));)
        add_toybox_line(processes, line);
    device_result_free(&result);
    /* Before Android 8, and where adbd runs on plain Linux, `ps` lacks these columns. */
    if (!processes->count && !procfs_list_remote(device, processes, error))
        return false;
    vector_each (process, processes)
        apps_judge_process(description, apps, process);
    return true;
}

static void add_json_row(device_processes *processes, const cJSON *row) {
    struct device_process process = {
        .pid = (int32_t)remote_integer(row, "pid"),
        .uid = remote_integer(row, "uid"),
        .name = memory_text(remote_text(row, "name")),
        .command = memory_text(remote_text(row, "command")),
        .resident_bytes = remote_integer(row, "resident_bytes"),
        .cpu_time_ns = remote_integer(row, "cpu_time_ns"),
    };
    for (size_t verdict = 0; verdict < COUNT_OF(verdict_names); verdict++)
        if (strcmp(remote_text(row, "can_profile"), verdict_names[verdict]) == 0)
            process.verdict = verdict;
    if (process.verdict != DEVICE_CAN_PROFILE)
        process.reason = memory_text(remote_text(row, "reason"));
    vector_push(processes, process);
}

static bool list_host(struct device *device, device_processes *processes, struct error *error) {
    cJSON *rows = remote_ask(device, "ps", error), *row;
    if (!rows)
        return false;
    cJSON_ArrayForEach (row, rows)
        add_json_row(processes, row);
    cJSON_Delete(rows);
    return true;
}

static int compare_pids(const void *a, const void *b) {
    return COMPARE(((const struct device_process *)a)->pid,
                   ((const struct device_process *)b)->pid);
}

static void measure_cpu(struct device *device, device_processes *processes) {
    pthread_mutex_lock(&device->lock);
    device_processes *earlier = &device->earlier_processes;
    int64_t now_ns = clock_now_ns(), elapsed_ns = MAX(now_ns - device->earlier_listing_ns, 1);
    for (size_t i = 0; earlier->count && i < processes->count; i++) {
        struct device_process *process = &processes->items[i];
        const struct device_process *before =
            bsearch(process, earlier->items, earlier->count, sizeof *process, compare_pids);
        int64_t used_ns = before ? wrapping_subtract(process->cpu_time_ns, before->cpu_time_ns) : 0;
        int64_t permille = round_to_integer(1000.0 * (double)used_ns / (double)elapsed_ns);
        process->cpu_permille = (int32_t)MIN(MAX(permille, 0), INT32_MAX);
    }
    earlier->count = 0;
    vector_each (process, processes)
        vector_push(earlier, (struct device_process){.pid = process->pid,
                                                     .cpu_time_ns = process->cpu_time_ns});
    device->earlier_listing_ns = now_ns;
    pthread_mutex_unlock(&device->lock);
}

bool device_list_processes(struct device *device, device_processes *processes,
                           struct error *error) {
    if (device->kind == DEVICE_LOCAL)
        procfs_list_local(processes);
    else if (!(device->kind == DEVICE_SSH ? list_host : list_phone)(device, processes, error))
        return false;
    vector_sort(processes, compare_pids);
    measure_cpu(device, processes);
    return true;
}

void device_processes_free(device_processes *processes) {
    vector_each (process, processes) {
        free(process->name);
        free(process->command);
        free(process->package);
        free(process->reason);
    }
    vector_free(processes);
}
