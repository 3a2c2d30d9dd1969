#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "symbols/names.h"
#include "ui/chrome/chrome.h"

enum {
    NAME_WIDTH = 36,
    MOST_ROWS = 3,
};

/* The name that a pattern was made from by pattern_for_literal(), or NULL. */
static char *literal_of(const char *pattern) {
    struct buffer name = {0};
    for (const char *next = pattern + (*pattern == '^'); *next && next[1]; next++)
        buffer_append_byte(&name, (uint8_t)(*next == '\\' ? *++next : *next));
    char *again = pattern_for_literal(buffer_text(&name));
    bool is_literal = strcmp(again, pattern) == 0;
    free(again);
    if (is_literal)
        return buffer_take_text(&name);
    buffer_free(&name);
    return NULL;
}

static void append_pattern(struct buffer *out, const char *pattern) {
    char *name = literal_of(pattern);
    if (name)
        names_append_shortened(out, name, NAME_WIDTH);
    else
        text_append_fitted(out, pattern, NAME_WIDTH);
    free(name);
}

char *filters_describe(const struct filter *filter) {
    static const char *const verbs[] = {[FILTER_FOCUS] = "focus ",
                                        [FILTER_DROP] = "drop ",
                                        [FILTER_HIDE] = "hide ",
                                        [FILTER_FOLD_LIBRARY] = "fold "};
    struct buffer text = {0};
    buffer_append_text(&text, verbs[filter->kind]);
    append_pattern(&text, filter->pattern);
    return buffer_take_text(&text);
}

static void add_range(const struct browser *browser, vector_text *chips) {
    const struct query *query = &browser->query;
    const struct metric_total *metric = browser_metric(browser, NULL);
    struct quantity from = units_format(query->from_ns, "ns"),
                    to = units_format(query->to_ns, "ns");
    const char *end = query->has_end ? to.text : browser_is_live(browser) ? "now" : "the end";
    if (query->from_ns && metric && metric->is_heap)
        vector_push(chips,
                    memory_format("from A %s to %s%s", from.text, query->has_end ? "B " : "", end));
    else if (query->has_end && metric && metric->is_level)
        vector_push(chips, memory_format("at %s", end));
    else if (query->from_ns || query->has_end)
        vector_push(chips, memory_format("%s to %s", query->from_ns ? from.text : "0", end));
}

static void add_tasks(const struct browser *browser, bool are_threads, vector_text *chips) {
    const struct summary *summary = browser->summary;
    vector_each (word, are_threads ? &browser->query.threads : &browser->query.processes) {
        size_t count = !summary      ? 0
                       : are_threads ? summary->threads.count
                                     : summary->processes.count;
        const char *name = "";
        int64_t number = -1;
        units_parse_integer(*word, 0, INT64_MAX, &number, NULL);
        for (size_t i = 0; i < count; i++) {
            const struct task_total *task =
                are_threads ? &summary->threads.items[i] : &summary->processes.items[i];
            name = (are_threads ? task->tid : task->pid) == number ? task->name : name;
        }
        vector_push(chips, memory_format("%s %s%s%s", are_threads ? "thread" : "process", name,
                                         *name ? " " : "", *word));
    }
}

static void add_shaping(const struct browser *browser, vector_text *chips) {
    const struct query *query = &browser->query;
    const struct metric_total *metric = browser_metric(browser, NULL);
    const struct view *view = tabs[browser->tab].view;
    const struct {
        bool is_on;
        const char *text;
    } switches[] = {
        {browser->selection.is_inverted && (view == &flame_view || view == &tree_view),
         "bottom-up"},
        {query->fold_recursion, "recursion folded"},
        {query->fold_templates, "templates folded"},
        {query->no_inline, "no inlined calls"},
        {query->show_interpreter, "interpreter frames"},
        {!query->skip_allocator && metric && metric->is_heap, "allocator frames"},
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (switches[i].is_on)
            vector_push(chips, memory_text(switches[i].text));
    if (query->grouping != GROUP_FUNCTION)
        vector_push(chips, memory_format("by %s", query_grouping_names[query->grouping]));
    if (query->normalising != NORMALISE_NONE)
        vector_push(chips,
                    memory_format("normalised by %s", query_normalising_names[query->normalising]));
    if (query->slice_key)
        vector_push(chips, memory_format("slices by %s", query->slice_key));
}

static char *describe_search(const struct browser *browser) {
    const struct search *search = &browser->search;
    struct buffer text = {0};
    buffer_append_text(&text, "/");
    append_pattern(&text, search->text);
    size_t count = search->matches.function_count;
    if (browser->tree && tabs[browser->tab].view->flags & VIEW_HAS_SUBJECT)
        buffer_format(
            &text, ": %s in %zu function%s",
            units_format_share(search->matches.size, browser->tree->nodes.items[0].size).text,
            count, count == 1 ? "" : "s");
    return buffer_take_text(&text);
}

static void draw_chips(struct browser *browser, struct box *body, const vector_text *chips) {
    struct box line = {0};
    int rows = 0;
    for (size_t i = 0; i < chips->count; i++) {
        int width = text_width(chips->items[i]) + 2;
        if (rows == MOST_ROWS && width + 10 > line.width) {
            canvas_format(browser->canvas, &line, ROLE_FAINT, "+%zu more", chips->count - i);
            return;
        }
        if (width > line.width) {
            line = box_inset(box_take_top(body, 1), 1, 0);
            rows++;
        }
        bool is_search = browser->search.pattern && i + 1 == chips->count;
        canvas_format(browser->canvas, &line, is_search ? ROLE_FLAME_MATCH : ROLE_FILTER, " %s ",
                      chips->items[i]);
        box_take_left(&line, 1);
    }
}

void filters_draw(struct browser *browser, struct box *body) {
    vector_text chips = {0};
    add_range(browser, &chips);
    add_tasks(browser, false, &chips);
    add_tasks(browser, true, &chips);
    vector_each (label, &browser->query.labels)
        vector_push(&chips, memory_text(*label));
    vector_each (filter, &browser->query.filters)
        vector_push(&chips, filters_describe(filter));
    add_shaping(browser, &chips);
    if (browser->search.pattern)
        vector_push(&chips, describe_search(browser));
    draw_chips(browser, body, &chips);
    vector_free_texts(&chips);
}
