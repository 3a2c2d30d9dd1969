#include "analysis/logs.h"

#include <string.h>
#include <strings.h>

#include "analysis/scope.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "base/search.h"

static const char *const priority_names[] = {"verbose", "debug", "info",
                                             "warning", "error", "fatal"};
static const char *const buffer_names[] = {"main",  "radio", "events",   "system",
                                           "crash", "stats", "security", "kernel"};

const char *logs_priority_name(enum log_priority priority) {
    return priority_names[MIN(MAX(priority, LOG_VERBOSE), LOG_FATAL) - LOG_VERBOSE];
}

/* Any start of a name will do, as logcat's letters are. */
static bool set_priority(const struct option_row *row, void *target, const char *value,
                         struct error *error) {
    for (enum log_priority priority = LOG_VERBOSE; *value && priority <= LOG_FATAL; priority++) {
        if (strncasecmp(logs_priority_name(priority), value, strlen(value)) == 0) {
            ((struct log_filter *)target)->least_priority = priority;
            return true;
        }
    }
    return error_set(error, "'%s' is not one of verbose, debug, info, warning, error, fatal",
                     value);
}

static bool set_pattern(const struct option_row *row, void *target, const char *value,
                        struct error *error) {
    struct pattern *pattern = pattern_compile(value, PATTERN_SMART_CASE, error);
    pattern_free(pattern);
    return pattern && option_set_text(row, target, value, error);
}

static const struct option_row rows[] = {
    {"priority", "LEVEL", "Only lines of at least debug, info, warning, error or fatal.",
     set_priority},
    {"tag", "RE", "Only lines whose whole tag matches.", set_pattern,
     offsetof(struct log_filter, tag)},
    {"grep", "RE", "Only lines with a match in their tag or message.", set_pattern,
     offsetof(struct log_filter, text)},
};

const struct option_table log_filter_options = {"Logs", rows, COUNT_OF(rows)};

struct sieve {
    struct scope scope;
    enum log_priority least_priority;
    struct pattern *tag, *text;
};

static bool passes(const struct sieve *sieve, const struct log_line *line) {
    const char *tag = profile_text(sieve->scope.profile, line->tag);
    return line->priority >= sieve->least_priority &&
           scope_has_time(&sieve->scope, line->time_ns) &&
           scope_has_thread(&sieve->scope, line->thread) &&
           (!sieve->tag || pattern_matches(sieve->tag, tag)) &&
           (!sieve->text || pattern_matches(sieve->text, tag) ||
            pattern_matches(sieve->text, profile_text(sieve->scope.profile, line->message)));
}

static struct logs *collect(const struct sieve *sieve) {
    const struct profile *profile = sieve->scope.profile;
    const struct timeline *timeline = &profile->timeline;
    struct logs *logs = memory_zeroed(1, sizeof *logs);
    for (size_t i = search_from(&timeline->logs, time_ns, sieve->scope.after_ns);
         i < timeline->logs.count; i++) {
        const struct log_line *line = &timeline->logs.items[i];
        if (!passes(sieve, line))
            continue;
        const struct thread *thread = &profile->tasks.threads.items[line->thread];
        vector_push(
            &logs->rows,
            (struct log_row){
                wrapping_subtract(line->time_ns, profile->start_ns),
                profile->tasks.processes.items[thread->process].pid, thread->tid,
                profile_text(profile, tasks_process_name(&profile->tasks, thread->process)),
                profile_text(profile, line->tag), profile_text(profile, line->message),
                line->buffer < COUNT_OF(buffer_names) ? buffer_names[line->buffer] : "other",
                line->priority});
    }
    return logs;
}

struct logs *logs_run(struct analysis *analysis, const struct query *query,
                      const struct log_filter *filter, struct error *error) {
    struct sieve sieve = {.least_priority = filter->least_priority};
    char *whole_tag = filter->tag ? memory_format("^(?:%s)$", filter->tag) : NULL;
    struct logs *logs = NULL;
    if (scope_resolve(&sieve.scope, analysis_profile(analysis), query, NULL, error) &&
        (!whole_tag || (sieve.tag = pattern_compile(whole_tag, PATTERN_SMART_CASE, error))) &&
        (!filter->text || (sieve.text = pattern_compile(filter->text, PATTERN_SMART_CASE, error))))
        logs = collect(&sieve);
    if ((sieve.tag && !pattern_check(sieve.tag, error)) ||
        (sieve.text && !pattern_check(sieve.text, error))) {
        logs_free(logs);
        logs = NULL;
    }
    pattern_free(sieve.tag);
    pattern_free(sieve.text);
    scope_free(&sieve.scope);
    free(whole_tag);
    return logs;
}

void logs_free(struct logs *logs) {
    if (logs)
        vector_free(&logs->rows);
    free(logs);
}
