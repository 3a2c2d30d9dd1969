/* The time range: a window on samples, and for a heap the dump on show and the marks. */
#include <string.h>

#include "analysis/graph.h"
#include "base/numbers.h"
#include "base/units.h"
#include "ui/actions/actions.h"
#include "ui/dialog.h"

enum {
    FIRST_WINDOW_PARTS = 10
};

#define OPEN_END INT64_MAX

static bool has_time(const void *target) {
    const struct browser *browser = target;
    const struct metric_total *metric = browser_metric(browser, NULL);
    return browser->summary && browser->summary->duration_ns > 0 && (!metric || metric->has_time);
}

static bool has_dumps(const void *target) {
    const struct browser *browser = target;
    const struct metric_total *metric = browser_metric(browser, NULL);
    return metric && metric->is_heap && browser->summary->dump_times_ns.count;
}

static bool has_range(const void *target) {
    const struct query *query = &((const struct browser *)target)->query;
    return query->from_ns || query->has_end;
}

static int64_t end_of(const struct browser *browser) {
    return browser->query.has_end ? browser->query.to_ns : browser->summary->duration_ns;
}

/* How many dumps there are up to and with a time. */
static size_t dumps_until(const struct browser *browser, int64_t time_ns) {
    const vector_i64 *times = &browser->summary->dump_times_ns;
    size_t count = times->count;
    while (count && times->items[count - 1] > time_ns)
        count--;
    return count;
}

static void end_at_dump(struct browser *browser, size_t index) {
    const vector_i64 *times = &browser->summary->dump_times_ns;
    index = MAX(index, dumps_until(browser, browser->query.from_ns - !browser->query.from_ns));
    browser_set_range(browser, browser->query.from_ns,
                      index < times->count ? times->items[index] : OPEN_END);
    browser_say(browser, ROLE_TEXT, "Dump %zu of %zu", MIN(index + 1, times->count), times->count);
}

static void set_window(struct browser *browser, int64_t from_ns, int64_t width_ns) {
    int64_t duration_ns = browser->summary->duration_ns;
    width_ns = MAX(width_ns, 1);
    from_ns = MAX(MIN(from_ns, duration_ns - width_ns), 0);
    browser_set_range(browser, from_ns, width_ns >= duration_ns ? OPEN_END : from_ns + width_ns);
}

void range_go_to(struct browser *browser, int64_t time_ns) {
    int64_t width_ns = has_range(browser) ? end_of(browser) - browser->query.from_ns
                                          : browser->summary->duration_ns / FIRST_WINDOW_PARTS;
    if (has_dumps(browser))
        end_at_dump(browser, MAX(dumps_until(browser, time_ns), 1) - 1);
    else
        set_window(browser, wrapping_subtract(time_ns, width_ns / 2), width_ns);
}

static void step(void *target, int is_later) {
    struct browser *browser = target;
    const struct query *query = &browser->query;
    if (has_dumps(browser)) {
        /* With no end yet, a step forward starts from the first dump, or from mark A. */
        size_t count = is_later && !query->has_end ? 0 : dumps_until(browser, end_of(browser));
        end_at_dump(browser, is_later ? count : MAX(count, 2) - 2);
    } else if (!has_range(browser)) {
        range_go_to(browser, is_later ? 0 : browser->summary->duration_ns);
    } else {
        int64_t width_ns = MAX(end_of(browser) - query->from_ns, 1);
        set_window(browser, saturating_add(query->from_ns, is_later ? width_ns : -width_ns),
                   width_ns);
    }
}

static void scale(void *target, int is_wider) {
    struct browser *browser = target;
    int64_t from_ns = browser->query.from_ns, width_ns = MAX(end_of(browser) - from_ns, 1);
    if (is_wider)
        set_window(browser, from_ns - width_ns / 2, saturating_add(width_ns, width_ns));
    else
        set_window(browser, from_ns + width_ns / 4, width_ns / 2);
}

static void clear(void *target, int which) {
    struct browser *browser = target;
    bool had_mark = browser->query.from_ns && browser_is_signed(browser);
    browser->last_edit = NULL;
    browser_set_range(browser, 0, OPEN_END);
    if (had_mark && browser_metric(browser, "unreleased-bytes"))
        query_set_metric(&browser->query, "unreleased-bytes");
}

/* Blank text leaves the time as it is. */
static bool parse_edge(const char *text, int64_t *time_ns, struct error *error) {
    return !text[strspn(text, " ")] || units_parse_duration(text, time_ns, error);
}

/* "2s..5s", of which either side may be left out. */
static bool accept_range(void *target, int label, const char *text, struct error *error) {
    struct browser *browser = target;
    const char *dots = strstr(text, ".."), *second = dots ? dots + 2 : "";
    char *first = memory_text_sized(text, dots ? (size_t)(dots - text) : strlen(text));
    int64_t from_ns = 0, to_ns = OPEN_END, duration_ns = browser->summary->duration_ns;
    bool is_valid = parse_edge(first, &from_ns, error) && parse_edge(second, &to_ns, error);
    free(first);
    if (!is_valid)
        return dots ? false : error_prefix(error, "two dots go between the start and the end");
    if (from_ns >= to_ns)
        return error_set(error, "the range must end after it starts");
    if (from_ns >= duration_ns && browser->status.phase == LOAD_DONE)
        return error_set(error, "the capture ends at %s", units_format(duration_ns, "ns").text);
    browser_set_range(browser, from_ns, to_ns);
    return true;
}

static void ask_range(void *target, int which) {
    static const struct prompt prompt = {{"Range, such as 2s..5s"}, .accept = accept_range};
    prompt_open(target, &prompt, target, "");
}

static int64_t dump_on_show(const struct browser *browser) {
    return browser->summary->dump_times_ns.items[MAX(dumps_until(browser, end_of(browser)), 1) - 1];
}

static void mark_first(void *target, int which) {
    struct browser *browser = target;
    int64_t time_ns = dump_on_show(browser);
    if (!browser_is_live(browser) && time_ns >= vector_last(&browser->summary->dump_times_ns)) {
        browser_say(browser, ROLE_WARNING, "Nothing follows this dump. Step back with [ first.");
        return;
    }
    browser->last_edit = NULL;
    browser_set_range(browser, MAX(time_ns, 1), OPEN_END);
    if (browser_metric(browser, NULL)->is_level && browser_metric(browser, "net-bytes"))
        query_set_metric(&browser->query, "net-bytes");
    browser->last_edit = NULL;
}

static void mark_second(void *target, int which) {
    struct browser *browser = target;
    if (!browser->query.from_ns)
        browser_say(browser, ROLE_WARNING, "Set mark A first.");
    else if (dump_on_show(browser) <= browser->query.from_ns)
        browser_say(browser, ROLE_WARNING, "There is no dump after mark A yet.");
    else
        browser_set_range(browser, browser->query.from_ns, dump_on_show(browser));
}

static bool has_level(const void *target) {
    const struct browser *browser = target;
    return has_dumps(browser) && browser_metric(browser, NULL)->is_level && browser->graph;
}

static void go_to_peak(void *target, int which) {
    struct browser *browser = target;
    browser_set_range(browser, 0, browser->graph->peak_time_ns);
    browser_say(browser, ROLE_TEXT, "The peak: %s at %s",
                units_format(browser->graph->peak, browser->graph->unit).text,
                units_format(browser->graph->peak_time_ns, "ns").text);
}

static bool has_samples_in_time(const void *target) {
    return has_time(target) && !has_dumps(target);
}

static const struct action rows[] = {
    {"=", "the whole capture again, with no marks", "all time", clear, has_range},
    {"[ ]", "an earlier or a later part; for a heap, from dump to dump", "range", step, has_time},
    {"{ }", "a narrower or a wider range", NULL, scale, has_samples_in_time},
    {"r", "type a range", NULL, ask_range, has_time},
    {"A", "mark this dump, and show the signed change since it", "mark", mark_first, has_dumps},
    {"B", "end that change at this dump", NULL, mark_second, has_dumps},
    {"p", "the dump at the peak", "peak", go_to_peak, has_level},
};

const struct action_table range_actions = {"Time", rows, COUNT_OF(rows)};
