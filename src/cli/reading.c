#include "cli/reading.h"

#include <unistd.h>

#include "analysis/summary.h"
#include "base/budget.h"
#include "base/units.h"
#include "capture/state.h"

struct session *reading_open(struct reading *reading, const char *path, const char *before_path,
                             struct error *error) {
    return budget_enforce(error) ? session_open(path, before_path, &reading->load, error) : NULL;
}

/* Nothing in the file itself tells that more is to come. */
static void say_if_unfinished(const char *path) {
    enum capture_condition condition = capture_condition(path);
    if (condition == CAPTURE_LIVE)
        command_say("%s is still being recorded, so this is what it holds so far", path);
    else if (condition == CAPTURE_ABANDONED)
        command_say("the capture in %s was interrupted. 'stacktop stop' with that file recovers "
                    "the rest, and cleans up",
                    path);
}

struct session *reading_load(struct reading *reading, const char *path, const char *before_path) {
    struct error error;
    reading->load.skip_dwarf = reading->query.no_inline && reading->query.grouping != GROUP_LINE;
    if (before_path)
        say_if_unfinished(before_path);
    say_if_unfinished(path);
    struct session *session = reading_open(reading, path, before_path, &error);
    if (session && session_load(session, &error))
        return session;
    command_fail(&error);
    session_close(session);
    return NULL;
}

void reading_say_findings(const struct session *session) {
    findings health = summary_findings(session_analysis(session));
    fflush(stdout);
    vector_each (finding, &health) {
        char *text = health_describe(finding);
        command_say("%s", text);
        free(text);
    }
    health_free(&health);
}

void reading_say_if_stackless(const struct session *session) {
    const struct profile *profile = analysis_profile(session_analysis(session));
    if (!profile->metrics.count && !health_count(&profile->health, "empty-capture"))
        command_say("this profile has no call stacks or slices; 'stacktop info' says what it has");
}

static void say_why_empty(struct analysis *analysis, const struct query *query) {
    int64_t duration_ns = profile_duration_ns(analysis_profile(analysis));
    if (query->from_ns && query->from_ns >= duration_ns)
        command_say("the range starts at %s, and the capture ends at %s",
                    units_format(query->from_ns, "ns").text, units_format(duration_ns, "ns").text);
    else if (!analysis_before(analysis) && summary_filters_leave_nothing(analysis, query))
        command_say("--focus and --drop leave no weight. Their patterns heed case, unless they "
                    "start with (?i)");
}

enum exit_status reading_finish(const struct reading *reading, struct session *session,
                                bool succeeded, const struct error *error) {
    fflush(stdout);
    if (succeeded)
        say_why_empty(session_analysis(session), &reading->query);
    reading_say_findings(session);
    session_close(session);
    return succeeded ? STATUS_DONE : command_fail(error);
}

enum exit_status reading_print_flame(struct reading *reading, const char *path,
                                     bool says_findings) {
    struct session *session = reading_load(reading, path, NULL);
    if (!session)
        return STATUS_FAILED;
    struct error error;
    struct report_request request = {session_analysis(session), &reading->query, TABLE_TEXT,
                                     READING_TEXT_ROWS, table_terminal_width(stdout)};
    bool has_stacks = analysis_profile(request.analysis)->metrics.count;
    bool succeeded = (has_stacks ? report_flame : report_info)(&request, stdout, &error);
    if (says_findings && has_stacks)
        return reading_finish(reading, session, succeeded, &error);
    session_close(session);
    return succeeded ? STATUS_DONE : command_fail(&error);
}

bool reading_parse(const struct command *command, int argc, char **argv, void *const *targets,
                   const char **paths, size_t path_count) {
    struct arguments arguments;
    if (!command_parse(command, argc, argv, targets, &arguments))
        return false;
    for (char **word = arguments.launch; word && *word; word++)
        vector_push(&arguments.operands, *word);
    bool is_right = arguments.operands.count == path_count;
    for (size_t i = 0; is_right && i < path_count; i++)
        paths[i] = arguments.operands.items[i];
    if (!is_right)
        command_misused(command, "%s takes %s, and was given %zu", command->name,
                        path_count == 1 ? "one file" : "two files", arguments.operands.count);
    vector_free(&arguments.operands);
    return is_right;
}

void reading_free(struct reading *reading) {
    query_free(&reading->query);
    vector_free_texts(&reading->load.symbol_paths);
}
