/* The options of `report` and `diff` that choose a view and its length. */
#pragma once

#include "cli/reading.h"

struct view_choice {
    const struct report_view *view; /* NULL until it is chosen */
    int64_t limit;
    bool has_limit;
    const char *function;
    enum table_format format;
    bool has_format;
};

/* The target is a `struct view_choice`. */
extern const struct option_table view_options;

/* Without --limit, text is kept short and JSON and CSV are whole. */
struct report_request view_options_request(const struct view_choice *choice,
                                           struct session *session, const struct query *query);
