#include <string.h>

#include "base/numbers.h"
#include "base/units.h"
#include "cli/browse.h"
#include "cli/view_options.h"

struct budget {
    const char *text; /* NULL when there is none */
    long double percent;
};

static bool set_budget(const struct option_row *row, void *target, const char *value,
                       struct error *error) {
    struct budget *budget = target;
    char *rest;
    *budget = (struct budget){value, strtold(value, &rest)};
    if (rest == value || !(budget->percent >= 0) || strcmp(rest + strspn(rest, " "), "%") != 0)
        return error_set(error, "'%s' is not a percentage, such as 5%%", value);
    return true;
}

static const struct option_row budget_row = {
    "fail-above", "N%", "Exit with status 3 when the total, or the focused part, grew by more.",
    set_budget};
static const struct option_table budget_options = {"Budget", &budget_row, 1};

static bool check_budget(const struct report_request *request, const struct budget *budget,
                         bool *is_over, struct error *error) {
    struct tree *tree = analysis_tree(request->analysis, request->query, error);
    if (!tree)
        return false;
    int64_t before = tree_before(tree, 0).total,
            change = wrapping_subtract(tree->nodes.items[0].total, before);
    *is_over = (long double)change * 100 > budget->percent * (long double)magnitude(before);
    fflush(stdout);
    if (*is_over)
        command_say("%s grew by %s (%s), which is over the budget of %s", tree->metric,
                    units_format(change, tree->unit).text,
                    before ? units_format_share(change, magnitude(before)).text : "from nothing",
                    budget->text);
    else if (!tree->nodes.items[0].size)
        command_say(
            "the query selects nothing in either profile, so the budget was not put to the test");
    tree_free(tree);
    return true;
}

static enum exit_status print(struct reading *reading, const struct view_choice *choice,
                              const struct budget *budget, const char *const *paths) {
    struct session *session = reading_load(reading, paths[1], paths[0]);
    if (!session)
        return STATUS_FAILED;
    struct report_request request = view_options_request(choice, session, &reading->query);
    struct error error;
    bool is_over = false;
    bool succeeded = (choice->view ? choice->view->write : report_top)(&request, stdout, &error) &&
                     (!budget->text || check_budget(&request, budget, &is_over, &error));
    enum exit_status status = reading_finish(reading, session, succeeded, &error);
    return is_over ? STATUS_OVER_BUDGET : status;
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    struct reading reading = {0};
    struct view_choice choice = {0};
    struct budget budget = {0};
    const char *paths[2], *theme = NULL;
    enum exit_status status;
    if (!reading_parse(command, argc, argv,
                       (void *[]){&choice, &budget, &reading.query, &reading.load, &theme}, paths,
                       2))
        status = STATUS_USAGE;
    else if (strcmp(paths[0], "-") == 0 && strcmp(paths[1], "-") == 0)
        status = command_misused(command, "only one side can be standard input");
    else if (choice.view && !choice.view->compares)
        status = command_misused(
            command, "the %s view does not compare: use top, tree, bottom-up or callers",
            choice.view->name);
    else if (choice.has_format || choice.view || choice.has_limit || budget.text ||
             !browse_is_possible())
        status = print(&reading, &choice, &budget, paths);
    else
        status = browse_files(&reading, paths[1], paths[0], theme);
    reading_free(&reading);
    return status;
}

const struct command diff_command = {
    "diff",
    "BEFORE AFTER [QUERY]",
    "Compare two profiles.\nIt opens the screen, unless there is no terminal or an output option "
    "is given.",
    {&view_options, &budget_options, &query_options, &load_option_table, &browse_screen_options},
    run,
};
