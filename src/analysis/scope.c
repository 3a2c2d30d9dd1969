#include "analysis/scope.h"

#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

enum {
    VERDICT_NO = 1,
    VERDICT_YES
};

bool scope_metric_has_threads(const struct profile *profile, const struct metric *metric) {
    return profile->tasks.threads.count > 1 &&
           !(metric && metric->samples && metric->samples->kind == SAMPLES_HEAP);
}

bool scope_metric_has_time(const struct metric *metric) {
    return !metric || !metric->samples || metric->samples->kind != SAMPLES_UNTIMED;
}

/* A task is asked for by its number, its name, or the last part of a name that is a path. */
static bool mark_tasks(const struct profile *profile, const char *wanted, bool are_processes,
                       scope_mask *mask) {
    const struct tasks *tasks = &profile->tasks;
    int64_t wanted_number = -1;
    bool is_number = units_parse_integer(wanted, 0, INT64_MAX, &wanted_number, NULL), found = false;
    for (uint32_t id = 1; id < mask->count; id++) {
        int64_t number =
            are_processes ? tasks->processes.items[id].pid : tasks->threads.items[id].tid;
        const char *name = profile_text(profile, are_processes ? tasks_process_name(tasks, id)
                                                               : tasks_thread_name(tasks, id));
        if (is_number
                ? number == wanted_number
                : strcasecmp(name, wanted) == 0 || strcasecmp(text_base_name(name), wanted) == 0)
            found = mask->items[id] = true;
    }
    return found;
}

static bool resolve_tasks(struct scope *scope, const struct query *query, struct error *error) {
    const struct tasks *tasks = &scope->profile->tasks;
    vector_extend(&scope->processes, tasks->processes.count);
    vector_extend(&scope->threads, tasks->threads.count);
    vector_each (wanted, &query->processes)
        if (!mark_tasks(scope->profile, *wanted, true, &scope->processes))
            return error_set(
                error, "no process has the name or pid '%s'; 'stacktop info' lists them", *wanted);
    vector_each (wanted, &query->threads)
        if (!mark_tasks(scope->profile, *wanted, false, &scope->threads))
            return error_set(
                error,
                "no thread has the name or id '%s'; 'stacktop report --view threads' lists them",
                *wanted);
    for (thread_id id = 0; id < tasks->threads.count; id++)
        scope->threads.items[id] =
            (!query->threads.count || scope->threads.items[id]) &&
            (!query->processes.count || scope->processes.items[tasks->threads.items[id].process]);
    /* What belongs to a process as a whole belongs to none of its threads. */
    if (query->threads.count)
        memset(scope->processes.items, 0, scope->processes.count);
    return true;
}

static bool has_line(const char *lines, const char *wanted) {
    size_t length = text_line_length(wanted);
    text_each_line (line, lines)
        if (text_line_length(line) == length && memcmp(line, wanted, length) == 0)
            return true;
    return false;
}

bool scope_has_labels(struct scope *scope, string_id labels) {
    uint32_t *verdict = map_insert(&scope->label_verdicts, labels);
    if (!*verdict) {
        *verdict = VERDICT_NO;
        text_each_line (wanted, scope->labels)
            if (has_line(profile_text(scope->profile, labels), wanted))
                *verdict = VERDICT_YES;
    }
    return *verdict == VERDICT_YES;
}

static bool resolve_labels(struct scope *scope, const struct query *query,
                           const struct metric *metric, struct error *error) {
    if (!metric || !metric->samples || !metric->samples->labels.count)
        return error_set(error, "--label cannot be served: this data has no labels");
    struct buffer lines = {0};
    vector_each (label, &query->labels)
        buffer_format(&lines, "%s\n", *label);
    scope->labels = buffer_take_text(&lines);
    vector_each (labels, &metric->samples->labels)
        if (scope_has_labels(scope, *labels))
            return true;
    return error_set(error, "no sample has the label '%s'; 'stacktop info' lists them",
                     query->labels.items[0]);
}

bool scope_resolve(struct scope *scope, const struct profile *profile, const struct query *query,
                   const struct metric *metric, struct error *error) {
    *scope = (struct scope){INT64_MIN, INT64_MAX, .profile = profile};
    const char *data = metric ? metric->name : "this file";
    if ((query->from_ns || query->has_end) && !scope_metric_has_time(metric))
        return error_set(error, "--from and --to cannot be served: %s is recorded with no times",
                         data);
    if (query->from_ns && !(metric && metric->kind == METRIC_LEVEL))
        scope->after_ns = saturating_add(profile->start_ns, query->from_ns);
    if (query->has_end)
        scope->until_ns = saturating_add(profile->start_ns, query->to_ns);
    if ((query->threads.count || query->grouping == GROUP_THREAD) &&
        !scope_metric_has_threads(profile, metric))
        return error_set(error, "a thread cannot be chosen: %s is recorded with no threads", data);
    if ((query->threads.count || query->processes.count) && !resolve_tasks(scope, query, error))
        return false;
    return !query->labels.count || resolve_labels(scope, query, metric, error);
}

void scope_free(struct scope *scope) {
    vector_free(&scope->threads);
    vector_free(&scope->processes);
    free(scope->labels);
    map_free(&scope->label_verdicts);
    *scope = (struct scope){0};
}

bool scope_continues(const struct scope *older, const struct scope *newer) {
    if (older->after_ns != newer->after_ns || older->until_ns != newer->until_ns ||
        strcmp(older->labels ? older->labels : "", newer->labels ? newer->labels : "") != 0)
        return false;
    if (!older->threads.count || !newer->threads.count)
        return older->threads.count == newer->threads.count;
    return memcmp(older->threads.items, newer->threads.items, older->threads.count) == 0 &&
           memcmp(older->processes.items, newer->processes.items, older->processes.count) == 0;
}

size_t scope_next_block(const struct scope *scope, const struct samples *samples, size_t *row) {
    while (*row < samples->rows.count) {
        size_t block = *row / SAMPLES_PER_BLOCK;
        size_t end = MIN((block + 1) * SAMPLES_PER_BLOCK, samples->rows.count);
        const struct time_span *span = &samples->blocks.items[block];
        if (span->last_ns >= scope->after_ns && span->first_ns <= scope->until_ns)
            return end;
        *row = end;
    }
    return *row;
}

int64_t scope_overlap(const struct scope *scope, int64_t start_ns, int64_t end_ns) {
    if (start_ns == end_ns)
        return scope_has_time(scope, start_ns) ? 0 : -1;
    int64_t first_ns = MAX(start_ns, scope->after_ns), last_ns = MIN(end_ns, scope->until_ns);
    return first_ns < last_ns ? magnitude(wrapping_subtract(last_ns, first_ns)) : -1;
}

int64_t scope_duration_ns(const struct profile *profile, const struct query *query) {
    int64_t end_ns = profile_duration_ns(profile);
    return wrapping_subtract(query->has_end ? MIN(end_ns, query->to_ns) : end_ns, query->from_ns);
}
