#include "capture/local/target.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/options.h"
#include "device/device.h"

enum {
    FARTHEST_SUGGESTION = 3
};

static bool add_process(struct local_target *target, pid_t pid) {
    struct proc_status status;
    if (!proc_read_status(pid, &status))
        return false;
    vector_push(&target->pids, pid);
    vector_push(&target->start_ticks, (int64_t)status.start_ticks);
    return true;
}

/* `ps` and `top` show the kernel's short name, and people also type a program's path. */
static bool has_name(const struct device_process *process, const char *name) {
    size_t length = strlen(name);
    return strcmp(process->name, name) == 0 || proc_has_short_name(process->pid, name) ||
           (text_starts_with(process->command, name) &&
            (!process->command[length] || process->command[length] == ' '));
}

static bool refuse_name(const device_processes *processes, const char *name, struct error *error) {
    const char *nearest = NULL;
    int least = FARTHEST_SUGGESTION;
    vector_each (process, processes) {
        int distance = strcasestr(process->name, name) ? 1 : text_distance(process->name, name);
        if (distance < least && process->pid != getpid()) {
            least = distance;
            nearest = process->name;
        }
    }
    if (nearest)
        return error_set(error, "no process is named %s; did you mean %s?", name, nearest);
    return error_set(error, "no process is named %s. 'stacktop ps' lists those that run.", name);
}

static bool find_by_name(struct local_target *target, const char *name, struct error *error) {
    struct device *host = device_open("local", NULL, error);
    device_processes processes = {0};
    bool is_listed = host && device_list_processes(host, &processes, error);
    vector_each (process, &processes)
        if (process->pid != getpid() && has_name(process, name))
            add_process(target, process->pid);
    bool is_found = is_listed && (target->pids.count || refuse_name(&processes, name, error));
    device_processes_free(&processes);
    device_close(host);
    return is_found;
}

bool local_target_find(struct local_target *target, const struct capture_options *options,
                       struct error *error) {
    if (options->command.count)
        return launched_find(&target->program, options->command.items, error);
    if (options->name)
        return find_by_name(target, options->name, error);
    if (options->app)
        return error_set(error, "--app is for Android devices: on this machine, use --name");
    if (options->pid && !add_process(target, proc_owner_of_thread((pid_t)options->pid)))
        return error_set(error,
                         "no process has the pid %" PRId64 ". 'stacktop ps' lists those that run.",
                         options->pid);
    return true;
}

bool local_target_fork(struct local_target *target, struct launched_setup setup,
                       struct error *error) {
    if (!target->program.path)
        return true;
    return launched_fork(&target->program, setup, error) &&
           (add_process(target, target->program.pid) ||
            error_set(error, "cannot see the new process in /proc, which must be mounted"));
}

bool local_target_has_ended(const struct local_target *target) {
    struct proc_status status;
    for (size_t i = 0; i < target->pids.count; i++)
        if (proc_read_status(target->pids.items[i], &status) &&
            (int64_t)status.start_ticks == target->start_ticks.items[i])
            return false;
    return target->pids.count > 0;
}

char *local_target_describe(const struct local_target *target,
                            const struct capture_options *options) {
    const char *name = options->command.count ? options->command.items[0] : options->name;
    if (!target->pids.count)
        return memory_text("every process");
    if (target->pids.count > 1)
        return memory_format("%s (%zu processes)", name, target->pids.count);
    if (!name)
        return memory_format("process %d", target->pids.items[0]);
    return memory_format("%s (%d)", text_base_name(name), target->pids.items[0]);
}

void local_target_free(struct local_target *target) {
    launched_free(&target->program);
    vector_free(&target->pids);
    vector_free(&target->start_ticks);
}
