/* What the commands that read a profile share. */
#pragma once

#include "cli/command.h"
#include "export/report.h"
#include "loader/session.h"

/* Zeroed, then filled in through `query_options` and `load_option_table`. */
struct reading {
    struct query query;
    struct load_options load;
};

enum {
    READING_TEXT_ROWS = 50
};

/* command_parse() for a command whose operands are exactly `path_count` files. */
bool reading_parse(const struct command *command, int argc, char **argv, void *const *targets,
                   const char **paths, size_t path_count);
/* Opens the files under the memory budget, and reads nothing yet. */
struct session *reading_open(struct reading *reading, const char *path, const char *before_path,
                             struct error *error);
/* Opens and reads them, or says why not. */
struct session *reading_load(struct reading *reading, const char *path, const char *before_path);
/* For an output that is made of call stacks, and is empty without them. */
void reading_say_if_stackless(const struct session *session);
/* Says on standard error what was lost or is in doubt. */
void reading_say_findings(const struct session *session);
/* Says why the answer is empty if it is, and the findings, closes the session, and then says the
 * error if there was one. */
enum exit_status reading_finish(const struct reading *reading, struct session *session,
                                bool succeeded, const struct error *error);
/* Loads a file and prints its flame graph as text, or with no stacks what it does hold. */
enum exit_status reading_print_flame(struct reading *reading, const char *path, bool says_findings);
void reading_free(struct reading *reading);
