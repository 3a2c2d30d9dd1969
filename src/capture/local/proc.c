#include "capture/local/proc.h"

#include <dirent.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "device/process_stat.h"

enum {
    MOST_CPUS = 8192 /* as in the kernel */
};

/* The empty text for a file that cannot be read. The caller frees it. */
PRINTF_LIKE(1) static char *read_text(const char *path_format, ...) {
    char path[128];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    struct buffer content = {0};
    file_read_all(path, 1 << 20, &content, NULL);
    return buffer_take_text(&content);
}

bool proc_read_status(pid_t pid, struct proc_status *status) {
    char *text = read_text("/proc/%d/stat", pid);
    struct process_stat parsed;
    bool is_running = process_stat_parse(text, &parsed) && !parsed.has_ended;
    if (is_running)
        *status = (struct proc_status){.parent = parsed.parent, .start_ticks = parsed.start_ticks};
    free(text);
    return is_running;
}

bool proc_has_short_name(pid_t pid, const char *name) {
    char *text = read_text("/proc/%d/comm", pid), *line = memory_format("%s\n", name);
    bool is_equal = strcmp(text, line) == 0;
    free(line);
    free(text);
    return is_equal;
}

pid_t proc_owner_of_thread(pid_t tid) {
    char *text = read_text("/proc/%d/status", tid);
    const char *line = strstr(text, "\nTgid:");
    pid_t pid = line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
    free(text);
    return pid;
}

static void list_numbers(const char *path, vector_pid *numbers) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t number = (pid_t)strtol(entry->d_name, NULL, 10);
        if (number > 0)
            vector_push(numbers, number);
    }
    closedir(folder);
}

void proc_list_processes(vector_pid *pids) {
    list_numbers("/proc", pids);
}

void proc_list_threads(pid_t pid, vector_pid *tids) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_numbers(path, tids);
}

void proc_add_descendants(vector_pid *pids) {
    struct map family = {0}, parents = {0};
    vector_each (pid, pids)
        map_put(&family, (uint64_t)*pid, 1);
    vector_pid all = {0};
    proc_list_processes(&all);
    struct proc_status status;
    vector_each (pid, &all)
        if (*pid != getpid() && proc_read_status(*pid, &status) && status.parent)
            map_put(&parents, (uint64_t)*pid, (uint32_t)status.parent);
    /* Pids wrap around, so a child can be listed before its parent. */
    for (size_t known = 0; known < pids->count;) {
        known = pids->count;
        vector_each (pid, &all) {
            if (!map_get(&family, (uint64_t)*pid) &&
                map_get(&family, map_get(&parents, (uint64_t)*pid))) {
                map_put(&family, (uint64_t)*pid, 1);
                vector_push(pids, *pid);
            }
        }
    }
    vector_free(&all);
    map_free(&parents);
    map_free(&family);
}

/* The list is like "0-3,6". */
static void add_listed_cpus(char *list, cpu_set_t *set, size_t set_bytes) {
    for (char *range; (range = strsep(&list, ","));) {
        char *end;
        unsigned long first = strtoul(range, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;
        for (unsigned long cpu = first; end != range && cpu <= last && cpu < MOST_CPUS; cpu++)
            CPU_SET_S(cpu, set_bytes, set);
    }
}

vector_u32 proc_online_cpus(void) {
    cpu_set_t set[MOST_CPUS / CPU_SETSIZE] = {0};
    /* A container can lack the list or show a made-up one, so this process's own CPUs count too. */
    sched_getaffinity(0, sizeof set, set);
    char *list = read_text("/sys/devices/system/cpu/online");
    if (!*list) {
        free(list);
        list = memory_format("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    }
    add_listed_cpus(list, set, sizeof set);
    free(list);
    vector_u32 cpus = {0};
    for (uint32_t cpu = 0; cpu < MOST_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof set, set))
            vector_push(&cpus, cpu);
    return cpus;
}

int64_t proc_kernel_setting(const char *name, int64_t fallback) {
    char *text = read_text("/proc/sys/kernel/%s", name);
    int64_t value = *text ? strtoll(text, NULL, 10) : fallback;
    free(text);
    return value;
}
