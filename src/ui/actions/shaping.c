/* Filters, folding and grouping. */
#include <stddef.h>
#include <string.h>

#include "ui/actions/actions.h"
#include "ui/chrome/chrome.h"
#include "ui/dialog.h"

static bool add_filter(void *target, int kind, const char *pattern, struct error *error) {
    struct browser *browser = target;
    if (!*pattern || query_add_filter(browser_edit_query(browser, NULL), kind, pattern, error))
        return true;
    browser_undo(browser);
    return false;
}

static void ask_filter(void *target, int which) {
    static const struct prompt prompt = {
        {[FILTER_FOCUS] = "Focus",
         [FILTER_DROP] = "Drop",
         [FILTER_HIDE] = "Hide",
         [FILTER_FOLD_LIBRARY] = "Fold library"},
        .accept = add_filter,
    };
    prompt_open(target, &prompt, target, "");
}

static void filter_subject(struct browser *browser, enum filter_kind kind) {
    const struct function *function = &browser->subject.function;
    const struct tree *tree = browser->tree;
    if (tree && function->whole < tree->functions.count)
        function = &tree->functions.items[function->whole];
    const char *name = kind == FILTER_FOLD_LIBRARY ? function->module : function->name;
    char *pattern = pattern_for_literal(name);
    struct error error;
    if (function->flags & FUNCTION_TASK)
        browser_say(browser, ROLE_WARNING, "That is not a function. Press t to choose threads.");
    else if (browser->query.grouping == GROUP_MODULE)
        browser_say(browser, ROLE_WARNING, "Filters act on functions. Press v to group by them.");
    else if (!*name)
        browser_say(browser, ROLE_WARNING, "The profile does not say which library that is in.");
    else if (!add_filter(browser, kind, pattern, &error))
        browser_say(browser, ROLE_ERROR, "%s", error.message);
    free(pattern);
}

static void focus(void *target, int which) {
    filter_subject(target, FILTER_FOCUS);
}

static void hide(void *target, int which) {
    filter_subject(target, FILTER_HIDE);
}

static void drop(void *target, int which) {
    filter_subject(target, FILTER_DROP);
}

static void fold_library(void *target, int which) {
    filter_subject(target, FILTER_FOLD_LIBRARY);
}

enum shaping {
    FOLD_RECURSION,
    FOLD_TEMPLATES,
    FOLD_INLINED,
    SHOW_INTERPRETER,
    SKIP_ALLOCATOR,
    SHAPING_COUNT,
};

static const struct {
    const char *label, *key;
    size_t offset;
} switches[SHAPING_COUNT] = {
    [FOLD_RECURSION] = {"Fold recursion", "", offsetof(struct query, fold_recursion)},
    [FOLD_TEMPLATES] = {"Fold templates", "", offsetof(struct query, fold_templates)},
    [FOLD_INLINED] = {"Fold inlined calls", "", offsetof(struct query, no_inline)},
    [SHOW_INTERPRETER] = {"Show interpreter frames", "I", offsetof(struct query, show_interpreter)},
    [SKIP_ALLOCATOR] = {"Charge the allocator's caller", "M",
                        offsetof(struct query, skip_allocator)},
};

static bool *switch_of(struct query *query, int64_t index) {
    return (bool *)((char *)query + switches[index].offset);
}

/* Past the switches come the filters, which can only be taken away. */
static void toggle(void *target, int64_t index, bool is_added) {
    struct query *query = browser_edit_query(target, NULL);
    if (index < SHAPING_COUNT) {
        *switch_of(query, index) = !*switch_of(query, index);
        return;
    }
    size_t position = (size_t)index - SHAPING_COUNT;
    if (position >= query->filters.count)
        return;
    struct filter *filter = &query->filters.items[position];
    free(filter->pattern);
    memmove(filter, filter + 1, (--query->filters.count - position) * sizeof *filter);
}

static void ask_folding(void *target, int which) {
    struct browser *browser = target;
    struct menu *menu = menu_open(browser, "Folding and filters", toggle, browser);
    for (int i = 0; i < SHAPING_COUNT; i++)
        menu_add(menu, (struct menu_item){switches[i].label, switches[i].key, i,
                                          *switch_of(&browser->query, i)});
    for (size_t i = 0; i < browser->query.filters.count; i++) {
        char *label = filters_describe(&browser->query.filters.items[i]);
        menu_add(menu, (struct menu_item){label, "remove", SHAPING_COUNT + (int64_t)i, true});
        free(label);
    }
    menu_start_at_top(menu);
}

static void toggle_interpreter(void *target, int which) {
    toggle(target, SHOW_INTERPRETER, false);
}

static void toggle_allocator(void *target, int which) {
    toggle(target, SKIP_ALLOCATOR, false);
}

static void choose_grouping(void *target, int64_t grouping, bool is_added) {
    browser_edit_query(target, NULL)->grouping = (enum grouping)grouping;
}

static void choose_normalising(void *target, int64_t normalising, bool is_added) {
    browser_edit_query(target, NULL)->normalising = (enum normalising)normalising;
}

static void add_choices(struct menu *menu, const char *const *names, int current) {
    for (int i = 0; names[i]; i++)
        menu_add(menu, (struct menu_item){names[i], NULL, i, i == current});
}

static void ask_grouping(void *target, int which) {
    struct browser *browser = target;
    add_choices(menu_open(browser, "Group by", choose_grouping, browser), query_grouping_names,
                (int)browser->query.grouping);
}

static void ask_normalising(void *target, int which) {
    struct browser *browser = target;
    add_choices(menu_open(browser, "Normalise by", choose_normalising, browser),
                query_normalising_names, (int)browser->query.normalising);
}

static bool is_difference(const void *target) {
    return ((const struct browser *)target)->source->before_path;
}

static bool shows_stacks(const void *target) {
    const struct browser *browser = target;
    return browser_has_stacks(browser) && tabs[browser->tab].view->flags & VIEW_HAS_GRAPH;
}

static const struct action rows[] = {
    {"%", "in a difference, normalise by total or by duration", "normalise", ask_normalising,
     is_difference},
    {"\\", "filter by a pattern; Tab chooses focus, drop, hide or fold", "filter", ask_filter,
     shows_stacks},
    {"f", "focus: keep only stacks with the selected function", "focus", focus,
     browser_has_subject},
    {"D", "drop the stacks with the selected function", NULL, drop, browser_has_subject},
    {"H", "hide the selected function; its callers take its weight", "hide", hide,
     browser_has_subject},
    {"L", "fold the selected function's library into one frame", NULL, fold_library,
     browser_has_subject},
    {"F", "fold recursion, templates or inlined calls; remove a filter", "fold", ask_folding,
     shows_stacks},
    {"v", "group by function, line, module, thread or process", "group", ask_grouping,
     shows_stacks},
    {"I", "show or hide interpreter frames", NULL, toggle_interpreter},
    {"M", "show or hide malloc and the rest of the allocator", NULL, toggle_allocator},
};

const struct action_table shaping_actions = {"Filtering", rows, COUNT_OF(rows)};
