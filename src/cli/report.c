#include "analysis/logs.h"
#include "cli/view_options.h"

static enum exit_status report(struct reading *reading, const struct view_choice *choice,
                               const struct log_filter *filter, const char *path) {
    struct session *session = reading_load(reading, path, NULL);
    if (!session)
        return STATUS_FAILED;
    if (!choice->view || choice->view->compares)
        reading_say_if_stackless(session);
    struct report_request request = view_options_request(choice, session, &reading->query);
    request.log_filter = filter;
    struct error error;
    return reading_finish(
        reading, session,
        (choice->view ? choice->view->write : report_top)(&request, stdout, &error), &error);
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    struct reading reading = {0};
    struct view_choice choice = {0};
    struct log_filter filter = {0};
    const char *path;
    bool is_parsed = reading_parse(
        command, argc, argv, (void *[]){&choice, &reading.query, &reading.load, &filter}, &path, 1);
    enum exit_status status = STATUS_USAGE;
    if (is_parsed && choice.view && choice.view->lacks_stacks &&
        query_selects_stacks(&reading.query))
        command_misused(
            command,
            "--focus and --drop choose among call stacks, and the %s view has none. "
            "For slices, use --metric slice-time with the top or tree view; for logs, --grep",
            choice.view->name);
    else if (is_parsed)
        status = report(&reading, &choice, &filter, path);
    reading_free(&reading);
    return status;
}

const struct command report_command = {
    "report",
    "FILE [QUERY] [--view VIEW] [--limit N]",
    "Print one view of a profile.",
    {&view_options, &query_options, &load_option_table, &log_filter_options},
    run,
};
