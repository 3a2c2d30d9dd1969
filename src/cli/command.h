/* Commands, and how they read their arguments and report failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/option.h"
#include "base/vector.h"

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_OVER_BUDGET = 3,
};

enum {
    MOST_OPTION_TABLES = 6
};

struct arguments {
    VECTOR(const char *) operands;
    char **launch; /* what follows "--", ending in NULL; NULL when there is no "--" */
};

struct command {
    const char *name;
    const char *synopsis; /* what follows the name */
    const char *summary;
    const struct option_table *tables[MOST_OPTION_TABLES]; /* up to the first NULL */
    /* `argv` starts after the command's name. */
    enum exit_status (*run)(const struct command *command, int argc, char **argv);
};

/* Applies each option to the target at its table's index. On wrong usage it says why and returns
 * false; for --help it prints the help and exits. The caller frees `arguments->operands`. */
bool command_parse(const struct command *command, int argc, char **argv, void *const *targets,
                   struct arguments *arguments);
void command_print_help(const struct command *command);

/* These print to standard error, with names made safe for a terminal. */
PRINTF_LIKE(1) void command_say(const char *format, ...);
enum exit_status command_fail(const struct error *error);
PRINTF_LIKE(2)
enum exit_status command_misused(const struct command *command, const char *format, ...);

extern const struct command browse_command, record_command, stop_command, config_command,
    devices_command, ps_command, doctor_command, pull_command, info_command, report_command,
    diff_command, export_command;
