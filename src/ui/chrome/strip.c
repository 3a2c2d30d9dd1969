#include <string.h>

#include "analysis/graph.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "ui/chrome/chrome.h"
#include "ui/toolkit/chart.h"

enum {
    LABEL_WIDTH = 30,
    AXIS_STEP_COLUMNS = 16,
};

static void *answer_graph(struct session *session, const struct query *query, const void *details,
                          struct error *error) {
    /* Between marks the graph stays that of the memory itself, on which they were set. */
    struct query drawn = *query;
    if (query->metric && strcmp(query->metric, "net-bytes") == 0)
        drawn.metric = "unreleased-bytes";
    return graph_run(session_analysis(session), &drawn, (size_t) * (const int *)details);
}

static void release_graph(void *graph) {
    graph_free(graph);
}

int64_t strip_time_at(const struct browser *browser, int x) {
    double fraction = (double)(x - browser->graph_box.x + 1) / browser->graph_box.width;
    return round_to_integer(fraction * (double)browser->graph->duration_ns);
}

static int column_of(const struct browser *browser, int64_t time_ns) {
    int width = browser->graph_box.width;
    double fraction = (double)time_ns / (double)MAX(browser->graph->duration_ns, 1);
    return (int)MIN(MAX(fraction * width, 0), width - 1);
}

static int64_t highest(const vector_i64 *values) {
    int64_t most = 0;
    vector_each (value, values)
        most = MAX(most, magnitude(*value));
    return most;
}

/* Only a level in bytes can be set against it. */
static bool shows_rss(const struct graph *graph) {
    return graph->rss_bytes.count && graph->peak > 0 && strcmp(graph->unit, "bytes") == 0;
}

/* Resident memory stands behind the tracked bytes, so that the gap between them shows. */
static void draw_columns(struct browser *browser, struct box box) {
    const struct graph *graph = browser->graph;
    const struct query *query = &browser->query;
    bool has_rss = shows_rss(graph) && box.height > 1;
    double most =
        (double)MAX(MAX(highest(&graph->values), has_rss ? highest(&graph->rss_bytes) : 0), 1);
    int first = column_of(browser, query->from_ns);
    int last = column_of(browser, query->has_end ? query->to_ns : graph->duration_ns);
    for (int x = 0; x < box.width; x++) {
        size_t step = (size_t)x * graph->values.count / (size_t)box.width;
        struct box column = {box.x + x, box.y, 1, box.height};
        int64_t value = graph->values.items[step];
        enum role role = x < first || x > last ? ROLE_GRAPH_OUTSIDE
                         : value < 0           ? ROLE_LESS
                                               : ROLE_GRAPH;
        if (has_rss)
            chart_backdrop(browser->canvas, column, ROLE_GRAPH_SECOND,
                           (double)graph->rss_bytes.items[step] / most);
        chart_column(browser->canvas, column, role, (double)magnitude(value) / most);
    }
}

static void draw_axis(struct browser *browser, struct box line) {
    int64_t duration_ns = browser->graph->duration_ns;
    struct box rest = line;
    canvas_put_right(browser->canvas, &rest, ROLE_FAINT, units_format(duration_ns, "ns").text);
    double least_ns = (double)duration_ns * AXIS_STEP_COLUMNS / line.width, step_ns = 1;
    for (int i = 0; step_ns < least_ns; i++)
        step_ns *= i % 3 == 1 ? 2.5 : 2;
    for (int tick = 0; tick * step_ns < (double)duration_ns; tick++) {
        int64_t time_ns = round_to_integer(tick * step_ns);
        struct box place = rest;
        box_take_left(&place, column_of(browser, time_ns));
        if (place.width > AXIS_STEP_COLUMNS * 2 / 3)
            canvas_put(browser->canvas, &place, ROLE_FAINT,
                       tick ? units_format(time_ns, "ns").text : "0");
    }
}

static void draw_mark(struct browser *browser, struct box line, int64_t time_ns, const char *sign) {
    box_take_left(&line, column_of(browser, time_ns));
    canvas_put(browser->canvas, &line, ROLE_MARK, sign);
}

static void draw_graph(struct browser *browser, struct box box) {
    static const struct question question = {answer_graph, release_graph};
    request_update(browser, &browser->graph_request, &question, &box.width, sizeof box.width);
    browser->graph = browser->graph_request.answer;
    if (!browser->graph || !browser->graph->values.count || box.width < 1)
        return;
    browser->graph_box = box;
    if (box.height > 1)
        draw_axis(browser, box_take_bottom(&box, 1));
    draw_columns(browser, box);
    const struct query *query = &browser->query;
    const struct metric_total *metric = browser_metric(browser, NULL);
    bool has_marks = query->from_ns && metric && metric->is_heap;
    if (query->from_ns)
        draw_mark(browser, box, query->from_ns, has_marks ? "A" : "[");
    if (query->has_end)
        draw_mark(browser, box, query->to_ns, has_marks ? "B" : "]");
}

static void draw_pair(struct browser *browser, struct box *box, style look, const char *name,
                      const char *value) {
    struct box line = box_take_top(box, 1);
    canvas_put_right(browser->canvas, &line, look == ROLE_HEADING ? ROLE_STRONG : ROLE_TEXT, value);
    canvas_put(browser->canvas, &line, look, name);
}

static void draw_figures(struct browser *browser, struct box box) {
    const struct graph *graph = browser->graph;
    if (!graph || !graph->values.count)
        return;
    bool is_level = graph->peak > 0;
    if (is_level && browser_is_signed(browser))
        draw_pair(browser, &box, ROLE_GRAPH, "unreleased",
                  units_format(graph->last, graph->unit).text);
    if (shows_rss(graph) && graph->last_rss_bytes) {
        draw_pair(browser, &box, ROLE_GRAPH_SECOND, "resident (RSS)",
                  units_format(graph->last_rss_bytes, "bytes").text);
        draw_pair(
            browser, &box, ROLE_FAINT, "not tracked",
            units_format(wrapping_subtract(graph->last_rss_bytes, graph->last), "bytes").text);
    }
    if (is_level)
        draw_pair(browser, &box, ROLE_FAINT, "peak", units_format(graph->peak, graph->unit).text);
    draw_pair(browser, &box, ROLE_FAINT, "duration", units_format(graph->duration_ns, "ns").text);
}

static void draw_difference(struct browser *browser, struct box line) {
    const struct tree *tree = browser->tree;
    struct canvas *canvas = browser->canvas;
    int64_t before = tree_before(tree, 0).total, after = tree->nodes.items[0].total;
    canvas_format(canvas, &line, ROLE_HEADING, "%s  ", tree->metric);
    canvas_format(canvas, &line, ROLE_TEXT, "%s %s %s  ", units_format(before, tree->unit).text,
                  canvas_is_unicode(canvas) ? "→" : "->", units_format(after, tree->unit).text);
    canvas_put(canvas, &line, after > before ? ROLE_MORE : ROLE_LESS,
               units_format_change(wrapping_subtract(after, before), tree->unit).text);
    if (line.width < 16)
        return;
    canvas_put_right(canvas, &line, style_shade(ROLE_FLAME_LESS, 255), " less ");
    canvas_put_right(canvas, &line, style_shade(ROLE_FLAME_MORE, 255), " more ");
}

void strip_draw(struct browser *browser, struct box *body, int height) {
    const struct tree *tree = browser->tree;
    const struct metric_total *metric = browser_metric(browser, NULL);
    if (!tree || !metric)
        return;
    bool has_graph = metric->has_time && !tree_is_difference(tree);
    struct box box = box_inset(box_take_top(body, has_graph ? height : 1), 1, 0);
    if (tree_is_difference(tree)) {
        draw_difference(browser, box);
        return;
    }
    struct quantity total = (browser_is_signed(browser) ? units_format_change : units_format)(
        tree->nodes.items[0].total, tree->unit);
    int least = text_width(tree->metric) + (has_graph ? 12 : 2 + text_width(total.text));
    struct box label = box_take_left(&box, box.height > 1 ? MAX(least, LABEL_WIDTH) : least);
    box_take_left(&box, 2);
    if (has_graph)
        draw_graph(browser, box);
    else if (tree->is_estimate)
        canvas_put(browser->canvas, &box, ROLE_WARNING,
                   "stacks are estimates, made from call counts");
    else if (strcmp(tree->unit, "count") != 0 && !strchr(total.text, ' '))
        canvas_format(browser->canvas, &box, ROLE_FAINT, "in %s", tree->unit);
    draw_pair(browser, &label, ROLE_HEADING, tree->metric, total.text);
    if (has_graph)
        draw_figures(browser, label);
}
