#include <string.h>
#include <unistd.h>

#include "cli/reading.h"
#include "export/export.h"

struct export_choice {
    const struct exporter *exporter;
    const char *output_path, *before_path;
};

static bool set_format(const struct option_row *row, void *target, const char *value,
                       struct error *error) {
    struct export_choice *choice = target;
    choice->exporter = export_find(value, error);
    return choice->exporter != NULL;
}

static const struct option_row rows[] = {
    {"format", "FORMAT",
     "One of html, svg, folded, pprof, perfetto, csv or json (default: by the output's extension).",
     set_format},
    {"output", "OUT", "Where to write (default: standard output).", option_set_text,
     offsetof(struct export_choice, output_path), .letter = 'o'},
    {"before", "FILE", "Export the difference from this profile.", option_set_text,
     offsetof(struct export_choice, before_path)},
};

static const struct option_table export_options = {"Output", rows, COUNT_OF(rows)};

static enum exit_status write_export(const struct command *command, struct reading *reading,
                                     const struct export_choice *choice, const char *path) {
    const struct exporter *exporter =
        choice->exporter ? choice->exporter : export_for_path(choice->output_path);
    if (!exporter)
        return command_misused(
            command, "say what to write with --format, or with -o and a name such as flame.html");
    if (exporter->is_binary && strcmp(choice->output_path, "-") == 0 && isatty(STDOUT_FILENO))
        return command_misused(command,
                               "%s is binary, and is not written to a "
                               "terminal: add -o FILE",
                               exporter->name);
    struct session *session = reading_load(reading, path, choice->before_path);
    if (!session)
        return STATUS_FAILED;
    if (exporter != &perfetto_exporter)
        reading_say_if_stackless(session);
    struct error error;
    struct export_request request = {session, &reading->query};
    return reading_finish(reading, session,
                          export_write(exporter, &request, choice->output_path, &error), &error);
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    struct reading reading = {0};
    struct export_choice choice = {.output_path = "-"};
    const char *path;
    bool is_parsed = reading_parse(command, argc, argv,
                                   (void *[]){&choice, &reading.query, &reading.load}, &path, 1);
    enum exit_status status =
        is_parsed ? write_export(command, &reading, &choice, path) : STATUS_USAGE;
    reading_free(&reading);
    return status;
}

const struct command export_command = {
    "export",
    "FILE [QUERY] --format FORMAT [-o OUT]",
    "Write a profile in another format, or as a flame graph for a browser.",
    {&export_options, &query_options, &load_option_table},
    run,
};
