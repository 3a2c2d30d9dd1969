#include "cli/reading.h"

static enum exit_status run(const struct command *command, int argc, char **argv) {
    struct reading reading = {0};
    struct report_request request = {.query = &reading.query,
                                     .width = table_terminal_width(stdout)};
    const char *path;
    enum exit_status status = STATUS_USAGE;
    if (reading_parse(command, argc, argv,
                      (void *[]){&request.format, &reading.query, &reading.load}, &path, 1)) {
        struct session *session = reading_load(&reading, path, NULL);
        struct error error;
        status = STATUS_FAILED;
        if (session) {
            request.analysis = session_analysis(session);
            status = report_info(&request, stdout, &error) ? STATUS_DONE : command_fail(&error);
        }
        session_close(session);
    }
    reading_free(&reading);
    return status;
}

const struct command info_command = {
    "info",
    "FILE [QUERY]",
    "Say what is in a profile, and how far to trust it.",
    {&table_format_options, &query_options, &load_option_table},
    run,
};
