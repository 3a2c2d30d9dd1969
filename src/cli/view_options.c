#include "cli/view_options.h"

static bool set_view(const struct option_row *row, void *target, const char *value,
                     struct error *error) {
    struct view_choice *choice = target;
    choice->view = report_find(value, error);
    return choice->view != NULL;
}

static bool set_limit(const struct option_row *row, void *target, const char *value,
                      struct error *error) {
    ((struct view_choice *)target)->has_limit = true;
    return option_set_count(row, target, value, error);
}

static bool set_format(const struct option_row *row, void *target, const char *value,
                       struct error *error) {
    struct view_choice *choice = target;
    choice->has_format = true;
    return option_set_choice(table_format_options.rows, &choice->format, value, error);
}

static const struct option_row rows[] = {
    {"view", "VIEW",
     "One of top (the default), tree, bottom-up, flame, callers, growth, modules, slices, threads, "
     "counters or logs.",
     set_view},
    {"format", "FORMAT", "One of text (the default), json or csv.", set_format},
    {"limit", "N", "At most N rows, the heaviest; 0 is all (default: 50 in text, else all).",
     set_limit, offsetof(struct view_choice, limit)},
    {"function", "RE", "The function of the callers view (default: the heaviest).", option_set_text,
     offsetof(struct view_choice, function)},
};

const struct option_table view_options = {"Output", rows, COUNT_OF(rows)};

struct report_request view_options_request(const struct view_choice *choice,
                                           struct session *session, const struct query *query) {
    int64_t usual_limit = choice->format == TABLE_TEXT ? READING_TEXT_ROWS : 0;
    return (struct report_request){session_analysis(session),
                                   query,
                                   choice->format,
                                   choice->has_limit ? choice->limit : usual_limit,
                                   table_terminal_width(stdout),
                                   choice->function};
}
