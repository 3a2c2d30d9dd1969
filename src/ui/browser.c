#include "ui/browser.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static void note_change(struct browser *browser, const void *run) {
    browser->query_version++;
    browser->last_edit = run;
}

struct query *browser_edit_query(struct browser *browser, const void *run) {
    if (!run || run != browser->last_edit)
        vector_push(&browser->history, query_copy(&browser->query));
    note_change(browser, run);
    browser->is_edit_on_trial = true;
    return &browser->query;
}

bool browser_undo(struct browser *browser) {
    if (!browser->history.count)
        return false;
    query_free(&browser->query);
    browser->query = browser->history.items[--browser->history.count];
    note_change(browser, NULL);
    browser->is_edit_on_trial = false;
    return true;
}

void browser_set_range(struct browser *browser, int64_t from_ns, int64_t to_ns) {
    static const char range_edits;
    struct query *query = browser_edit_query(browser, &range_edits);
    query->from_ns = from_ns;
    query->has_end = to_ns != INT64_MAX;
    query->to_ns = query->has_end ? to_ns : 0;
}

bool browser_can_show(const struct browser *browser, size_t tab) {
    const struct view *view = tabs[tab].view;
    return browser->summary && view->has_data(browser);
}

void *browser_view_state(struct browser *browser) {
    void **state = &browser->states[browser->tab];
    if (!*state) {
        *state = memory_zeroed(1, tabs[browser->tab].view->state_size);
        *(struct browser **)*state = browser;
    }
    return *state;
}

void browser_show(struct browser *browser, const struct view *view) {
    for (size_t tab = 0; tab < TAB_COUNT; tab++) {
        if (tabs[tab].view != view || tab == browser->tab)
            continue;
        browser->previous_tab = browser->tab;
        browser->tab = tab;
        browser->has_chosen_tab = true;
        if (view->enter)
            view->enter(browser_view_state(browser));
    }
}

void browser_say(struct browser *browser, enum role role, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(browser->message, sizeof browser->message, format, arguments);
    va_end(arguments);
    browser->message_role = role;
}

void browser_end(struct browser *browser, enum ui_outcome outcome) {
    browser->is_ending = true;
    browser->outcome = outcome;
}

bool browser_is_live(const struct browser *browser) {
    return browser->status.phase == LOAD_LIVE || browser->recording.is_running;
}

bool browser_has_stacks(const struct browser *browser) {
    return browser->summary && browser->summary->metric;
}

const struct metric_total *browser_metric(const struct browser *browser, const char *name) {
    if (!browser_has_stacks(browser))
        return NULL;
    name = name ? name : browser->query.metric ? browser->query.metric : browser->summary->metric;
    vector_each (metric, &browser->summary->metrics)
        if (strcmp(metric->name, name) == 0)
            return metric;
    return NULL;
}

static const char *why_empty(const struct browser *browser) {
    const struct query *query = &browser->query;
    if (browser->status.phase == LOAD_READING && !browser_is_live(browser))
        return "Reading...";
    if (query->filters.count || query->threads.count || query->processes.count || query->from_ns ||
        query->has_end)
        return browser->history.count ? "Nothing is left under these filters. Press u to undo."
                                      : "Nothing is left under these filters. F removes them.";
    if (browser_is_live(browser))
        return "Waiting for the first samples...";
    return browser_has_stacks(browser) ? "Nothing was recorded for this metric. Press m for others."
                                       : "There are no call stacks here. Health (8) may say why.";
}

bool browser_has_tree(struct browser *browser, struct box box) {
    if (!request_is_ready(&browser->tree_request, browser, box))
        return false;
    /* Keys rely on the summary too, which may come a moment after the tree. */
    if (browser->tree->nodes.items[0].size && browser_has_stacks(browser))
        return true;
    canvas_notice(browser->canvas, box, ROLE_FAINT, why_empty(browser));
    return false;
}

bool browser_has_subject(const void *browser) {
    const struct subject *subject = &((const struct browser *)browser)->subject;
    return subject->exists && subject->weights.function;
}

bool browser_is_signed(const struct browser *browser) {
    const struct tree *tree = browser->tree;
    return tree && !tree_is_difference(tree) && tree->metric &&
           text_starts_with(tree->metric, "net-");
}
