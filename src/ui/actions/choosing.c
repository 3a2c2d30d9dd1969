/* Choosing what is measured, and in which threads. */
#include <inttypes.h>
#include <unistd.h>

#include "base/units.h"
#include "ui/actions/actions.h"
#include "ui/dialog.h"

static bool has_stacks(const void *target) {
    return browser_has_stacks(target);
}

static void choose_metric(void *target, int64_t index, bool is_added) {
    struct browser *browser = target;
    if ((size_t)index >= browser->summary->metrics.count)
        return;
    const struct metric_total *metric = &browser->summary->metrics.items[index];
    struct query *query = browser_edit_query(browser, NULL);
    query_set_metric(query, metric->name);
    if (!metric->has_threads)
        vector_free_texts(&query->threads);
}

static void ask_metric(void *target, int which) {
    struct browser *browser = target;
    struct menu *menu = menu_open(browser, "Metric", choose_metric, browser);
    vector_each (metric, &browser->summary->metrics)
        menu_add(menu,
                 (struct menu_item){metric->name, units_format(metric->total, metric->unit).text,
                                    metric - browser->summary->metrics.items,
                                    metric == browser_metric(browser, NULL)});
}

/* A menu's value is a tid + 1, the negative of a pid + 1, or this. */
enum {
    EVERY_TASK = 0
};

static char **find_number(const vector_text *words, int64_t number) {
    vector_each (word, words) {
        int64_t value;
        if (units_parse_integer(*word, 0, INT64_MAX, &value, NULL) && value == number)
            return word;
    }
    return NULL;
}

static void choose_task(void *target, int64_t value, bool is_added) {
    struct query *query = browser_edit_query(target, NULL);
    vector_text *words = value > 0 ? &query->threads : &query->processes;
    if (!is_added) {
        vector_free_texts(&query->threads);
        vector_free_texts(&query->processes);
    }
    if (value == EVERY_TASK)
        return;
    int64_t number = (value > 0 ? value : -value) - 1;
    char **found = find_number(words, number);
    if (found) {
        free(*found);
        *found = words->items[--words->count];
    } else {
        vector_push(words, memory_format("%" PRId64, number));
    }
}

static void add_task(struct browser *browser, struct menu *menu, const struct task_total *task,
                     const char *unit) {
    bool is_thread = task->tid >= 0;
    int64_t number = is_thread ? task->tid : task->pid;
    if (number < 0 || number == INT64_MAX)
        return;
    char *label = memory_format("%s%s (%" PRId64 ")", is_thread ? "  " : "",
                                *task->name ? task->name
                                : is_thread ? "thread"
                                            : "process",
                                number);
    const vector_text *chosen = is_thread ? &browser->query.threads : &browser->query.processes;
    menu_add(menu,
             (struct menu_item){label, units_format(task->total, unit).text,
                                is_thread ? number + 1 : -number - 1, find_number(chosen, number)});
    free(label);
}

static void ask_tasks(void *target, int which) {
    struct browser *browser = target;
    const struct summary *summary = browser->summary;
    const struct metric_total *metric = browser_metric(browser, NULL);
    const char *unit = metric ? metric->unit : "count";
    struct menu *menu = menu_open(browser, "Processes and threads", choose_task, browser);
    menu_allow_several(menu);
    menu_add(menu, (struct menu_item){"All", NULL, EVERY_TASK, .stands_alone = true});
    vector_each (process, &summary->processes) {
        add_task(browser, menu, process, unit);
        vector_each (thread, &summary->threads)
            if (thread->pid == process->pid && (!metric || metric->has_threads))
                add_task(browser, menu, thread, unit);
    }
}

static bool has_tasks(const void *target) {
    const struct summary *summary = ((const struct browser *)target)->summary;
    return summary && summary->processes.count;
}

static bool add_symbols(struct session *session, const struct query *query, const char *path,
                        const void *constant, struct error *outcome) {
    if (!session_add_symbols(session, path, outcome))
        return false;
    error_set(outcome, "Now also looking in %s", path);
    return true;
}

static bool accept_symbols(void *target, int label, const char *path, struct error *error) {
    struct browser *browser = target;
    if (!*path)
        return true;
    if (access(path, R_OK) != 0)
        return error_from_errno(error, "cannot read %s", path);
    request_task(browser, add_symbols, path, NULL);
    vector_push(&browser->added_symbol_paths, memory_text(path));
    return true;
}

void actions_ask_symbols(struct browser *browser) {
    static const struct prompt prompt = {{"Folder, ELF file or APK"}, true, accept_symbols};
    prompt_open(browser, &prompt, browser, "");
}

static void undo(void *target, int which) {
    browser_undo(target);
}

static bool can_undo(const void *target) {
    return ((const struct browser *)target)->history.count;
}

static const struct action rows[] = {
    {"u", "undo the last filter, range or choice", "undo", undo, can_undo},
    {"m", "choose the metric", "metric", ask_metric, has_stacks},
    {"t", "choose processes and threads", "threads", ask_tasks, has_tasks},
};

const struct action_table choosing_actions = {"Choosing", rows, COUNT_OF(rows)};
