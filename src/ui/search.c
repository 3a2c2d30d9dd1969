#include "ui/search.h"

#include "ui/dialog.h"
#include "ui/selection.h"

void search_clear(struct browser *browser) {
    struct search *search = &browser->search;
    if (search->pattern)
        pattern_free(search->pattern);
    free(search->text);
    vector_free(&search->matches.functions);
    *search = (struct search){0};
}

static bool find_matches(struct browser *browser, struct error *error) {
    struct search *search = &browser->search;
    if (!search->pattern || !browser->tree)
        return true;
    vector_free(&search->matches.functions);
    search->matches = flat_search(browser->tree, search->pattern);
    if (pattern_check(search->pattern, error))
        return true;
    search_clear(browser);
    return false;
}

void search_note_tree(struct browser *browser) {
    struct error error;
    if (!find_matches(browser, &error))
        browser_say(browser, ROLE_ERROR, "%s", error.message);
}

static bool start(struct browser *browser, const char *text, struct error *error) {
    search_clear(browser);
    if (!*text)
        return true;
    browser->search.pattern = pattern_compile(text, PATTERN_SMART_CASE, error);
    if (!browser->search.pattern)
        return false;
    browser->search.text = memory_text(text);
    return find_matches(browser, error);
}

bool search_has_function(const struct browser *browser, function_id function) {
    const struct matches *matches = &browser->search.matches;
    return function < matches->functions.count && matches->functions.items[function];
}

bool search_has_text(const struct browser *browser, const char *text) {
    return browser->search.pattern && pattern_matches(browser->search.pattern, text);
}

/* Below 0 when `a` comes first: the heavier, then the older. */
static int compare_nodes(const struct tree *tree, node_id a, node_id b) {
    int by_size = COMPARE(tree->nodes.items[b].size, tree->nodes.items[a].size);
    return by_size ? by_size : COMPARE(a, b);
}

/* A bottom-up tree has only the callers that have been looked at. This opens it along a heavy
 * stack of the heaviest match, from that stack's end. */
static void open_to_match(struct browser *browser) {
    const struct tree *source = browser->tree;
    node_id match = 0;
    vector_each (node, &browser->survey->heaviest)
        if (*node && search_has_function(browser, source->nodes.items[*node].function) &&
            (!match || compare_nodes(source, *node, match) < 0))
            match = *node;
    if (!match)
        return;
    node_id end = match;
    while (source->nodes.items[end].child_count) {
        const struct node *parent = &source->nodes.items[end];
        end = parent->first_child;
        for (uint32_t i = 1; i < parent->child_count; i++)
            if (compare_nodes(source, parent->first_child + i, end) < 0)
                end = parent->first_child + i;
    }
    node_id opened = 0;
    for (; end >= match; end = source->nodes.items[end].parent)
        opened = tree_child(selection_tree(browser), opened, source->nodes.items[end].function);
}

bool search_find_node(struct browser *browser, int direction) {
    if (!browser->tree)
        return false;
    struct tree *tree = selection_tree(browser);
    node_id current = selection_node(browser), first = 0, next = 0;
    bool is_on_match = search_has_function(browser, tree->nodes.items[current].function);
    if (tree->inversion)
        open_to_match(browser);
    for (node_id node = 1; node < tree->nodes.count; node++) {
        if (!search_has_function(browser, tree->nodes.items[node].function))
            continue;
        if (!first || compare_nodes(tree, node, first) * direction < 0)
            first = node;
        if (is_on_match && compare_nodes(tree, node, current) * direction > 0 &&
            (!next || compare_nodes(tree, node, next) * direction < 0))
            next = node;
    }
    if (first)
        selection_set_node(browser, next ? next : first);
    return first;
}

bool search_find_row(struct list *list, int direction, bool (*matches)(void *state, size_t row),
                     void *state) {
    for (size_t step = 1; step <= list->count; step++) {
        size_t row = (list->cursor + (direction > 0 ? step : list->count - step)) % list->count;
        if (matches(state, row)) {
            list->cursor = row;
            return true;
        }
    }
    return false;
}

static void step(void *target, int which) {
    struct browser *browser = target;
    const struct view *view = tabs[browser->tab].view;
    if (browser->summary && view->find && view->find(browser_view_state(browser), which ? -1 : 1))
        return;
    struct error error;
    if (pattern_check(browser->search.pattern, &error))
        browser_say(browser, ROLE_WARNING, "Nothing here matches %s", browser->search.text);
    else
        browser_say(browser, ROLE_ERROR, "%s", error.message);
}

static bool accept(void *target, int label, const char *text, struct error *error) {
    struct browser *browser = target;
    if (!start(browser, text, error))
        return false;
    const struct subject *subject = &browser->subject;
    if (*text && !(subject->exists && search_has_function(browser, subject->weights.function)))
        step(browser, 0);
    return true;
}

static void preview(void *target, const char *text) {
    start(target, text, NULL);
}

static void ask(void *target, int which) {
    static const struct prompt prompt = {{"Search"}, .accept = accept, .preview = preview};
    search_clear(target);
    prompt_open(target, &prompt, target, "");
}

static void seek_subject(void *target, int which) {
    struct browser *browser = target;
    char *text = pattern_for_literal(browser->subject.function.name);
    struct error error;
    if (!start(browser, text, &error))
        browser_say(browser, ROLE_ERROR, "%s", error.message);
    free(text);
}

static void clear(void *target, int which) {
    search_clear(target);
}

static bool can_search(const void *target) {
    return tabs[((const struct browser *)target)->tab].view->find;
}

static bool is_searching(const void *target) {
    return ((const struct browser *)target)->search.pattern;
}

static const struct action rows[] = {
    {"/", "search by a PCRE2 pattern; capitals make case matter", "search", ask, can_search},
    {"n N", "the next or previous match", "match", step, is_searching},
    {"#", "search for the selected function", NULL, seek_subject, browser_has_subject},
    {"Esc", "end the search", NULL, clear, is_searching},
};

const struct action_table search_actions = {"Searching", rows, COUNT_OF(rows)};
