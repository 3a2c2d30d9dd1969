#include "ui/pickers/targets.h"

#include <string.h>
#include <strings.h>

static bool has_pid(const struct device_process *process, const char *text) {
    char *end;
    return process && strtol(text, &end, 10) == process->pid && !*end;
}

static bool matches_process(const struct device_process *process, const char *filter) {
    return strcasestr(process->name, filter) || strcasestr(process->command, filter) ||
           has_pid(process, filter);
}

static bool is_running(const struct news *news, const struct device_app *app) {
    vector_each (process, &news->processes)
        if (strcmp(process->name, app->package) == 0)
            return true;
    return false;
}

struct ordering {
    enum target_order order;
    const char *filter;
};

static int compare_processes(const struct device_process *a, const struct device_process *b,
                             enum target_order order) {
    int result = order == ORDER_NAME  ? strcasecmp(a->name, b->name)
                 : order == ORDER_CPU ? COMPARE(b->cpu_permille, a->cpu_permille)
                                      : 0;
    if (!result && order <= ORDER_MEMORY)
        result = COMPARE(b->resident_bytes, a->resident_bytes);
    return result ? result : COMPARE(a->pid, b->pid);
}

/* A filter that is in a name, or is a pid, outranks one that is only in a command's arguments. */
static int rank_of(const struct target *target, const char *filter) {
    static const int verdict_ranks[] = {
        [DEVICE_CAN_PROFILE] = 0, [DEVICE_MAY_PROFILE] = 1, [DEVICE_CANNOT_PROFILE] = 2};
    bool is_named = strcasestr(target->name, filter) || has_pid(target->process, filter);
    int rank = is_named ? 0 : (int)COUNT_OF(verdict_ranks);
    return target->kind < TARGET_PROCESS ? -1 : rank + verdict_ranks[target->verdict];
}

static int compare_targets(const void *first, const void *second, void *context) {
    const struct target *a = first, *b = second;
    const struct ordering *ordering = context;
    int result = rank_of(a, ordering->filter) - rank_of(b, ordering->filter);
    if (!result)
        result = COMPARE(a->kind, b->kind);
    if (!result)
        result = a->process ? compare_processes(a->process, b->process, ordering->order)
                            : strcasecmp(a->name, b->name);
    return result;
}

void targets_list(targets *rows, const struct news *news, const char *filter,
                  enum target_order order) {
    rows->count = 0;
    vector_push(rows, (struct target){TARGET_COMMAND, "Launch a command..."});
    if (!*filter)
        vector_push(rows, (struct target){TARGET_ALL, "Every process"});
    vector_each (process, &news->processes)
        if (matches_process(process, filter))
            vector_push(rows, (struct target){TARGET_PROCESS, process->name, process->reason,
                                              process->verdict, process});
    vector_each (app, &news->apps)
        if ((*filter || !app->is_system) && strcasestr(app->package, filter) &&
            !is_running(news, app))
            vector_push(rows, (struct target){TARGET_APP, app->package, app->reason, app->verdict});
    qsort_r(rows->items, rows->count, sizeof *rows->items, compare_targets,
            &(struct ordering){order, filter});
}

void target_apply(const struct target *target, struct capture_options *options) {
    const struct device_process *process = target->process;
    capture_options_clear_target(options);
    options->all = target->kind == TARGET_ALL;
    options->launch = target->kind == TARGET_APP;
    /* An app's name stays right when it restarts, and its pid does not. */
    if (options->launch ||
        (process && process->package && strcmp(process->package, process->name) == 0))
        options->app = memory_text(target->name);
    else if (process)
        options->pid = process->pid;
}
