/* How far the profile can be trusted, and what it holds. */
#include "base/units.h"
#include "ui/browser.h"

enum {
    LABEL_WIDTH = 24,
    MOST_TEXT_WIDTH = 100,
};

struct health {
    struct browser *browser;
    struct box box;
    int top, next_row; /* of the whole page, which is drawn a row at a time */
};

static struct box next_line(struct health *health) {
    return box_row(health->box, health->next_row++ - health->top);
}

static void add_heading(struct health *health, const char *title) {
    health->next_row += health->next_row > 0;
    canvas_rule(health->browser->canvas, next_line(health), title);
}

static void add_text(struct health *health, int indent, enum role role, const char *text) {
    int width = MIN(health->box.width - indent - 2, MOST_TEXT_WIDTH);
    while (*text) {
        const char *start = text;
        size_t length = canvas_wrap(&text, width);
        struct box line = next_line(health);
        box_take_left(&line, indent);
        canvas_format(health->browser->canvas, &line, role, "%.*s", (int)length, start);
    }
}

static void add_pair(struct health *health, const char *name, const char *value) {
    struct box line = box_inset(box_row(health->box, health->next_row - health->top), 2, 0);
    struct box label = box_take_left(&line, LABEL_WIDTH - 3);
    canvas_put(health->browser->canvas, &label, ROLE_FAINT, name);
    add_text(health, LABEL_WIDTH, ROLE_TEXT, *value ? value : " ");
}

static void add_finding(struct health *health, const struct finding *finding) {
    static const struct {
        const char *word;
        enum role role;
    } severities[] = {{"note", ROLE_ACCENT}, {"warning", ROLE_WARNING}, {"loss", ROLE_ERROR}};
    struct canvas *canvas = health->browser->canvas;
    struct box line = next_line(health);
    canvas_format(canvas, &line, severities[finding->severity].role, "  %-9s",
                  severities[finding->severity].word);
    canvas_put(canvas, &line, ROLE_STRONG, finding->id);
    canvas_format(canvas, &line, ROLE_FAINT, "  %s", units_format(finding->count, "count").text);
    add_text(health, 11, ROLE_TEXT, finding->message);
}

static void add_contents(struct health *health, const struct summary *summary) {
    const struct {
        const char *name;
        int64_t count;
    } counts[] = {
        {"processes", (int64_t)summary->processes.count},
        {"threads", (int64_t)summary->threads.count},
        {"heap dumps", (int64_t)summary->dump_times_ns.count},
        {"context switches", summary->sched_switches},
        {"slices", summary->slices},
        {"counter values", summary->counter_values},
        {"log lines", summary->log_lines},
    };
    if (summary->metrics.count)
        add_heading(health, "Metrics");
    vector_each (metric, &summary->metrics)
        add_pair(health, metric->name, units_format(metric->total, metric->unit).text);
    add_heading(health, "File");
    if (health->browser->source->before_path)
        add_pair(health, "before", health->browser->source->before_path);
    add_pair(health, health->browser->source->before_path ? "after" : "path",
             health->browser->source->path);
    add_pair(health, "format", summary->format ? summary->format : "not known yet");
    if (summary->duration_ns)
        add_pair(health, "duration", units_format(summary->duration_ns, "ns").text);
    vector_each (fact, &summary->facts)
        add_pair(health, fact->name, fact->text);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i].count)
            add_pair(health, counts[i].name, units_format(counts[i].count, "count").text);
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    struct health *health = state;
    struct browser *browser = health->browser;
    health->top = MAX(MIN(health->top, health->next_row - box.height), 0);
    health->box = box;
    health->next_row = 0;

    add_heading(health, "Findings");
    if (browser->status.phase == LOAD_FAILED)
        add_text(health, 2, ROLE_ERROR, browser->status.error.message);
    else if (!browser->summary->health.count)
        add_text(health, 2, ROLE_GOOD, "Nothing was lost or skipped.");
    vector_each (finding, &browser->summary->health)
        add_finding(health, finding);
    if (browser->recording.note) {
        add_heading(health, "Recorder");
        add_text(health, 2, browser->recording.has_failed ? ROLE_ERROR : ROLE_TEXT,
                 browser->recording.note);
    }
    add_contents(health, browser->summary);
    struct box last = box_row(box, box.height - 1);
    if (health->next_row > health->top + box.height)
        canvas_put_right(canvas, &last, ROLE_KEY, canvas_glyph(canvas, GLYPH_DOWN));
}

static void move(void *state, enum movement movement) {
    struct health *health = state;
    health->top += keys_scroll(movement, health->box.height, health->next_row);
}

static bool has_data(const struct browser *browser) {
    return true;
}

const struct view health_view = {
    .name = "Health",
    .state_size = sizeof(struct health),
    .has_data = has_data,
    .draw = draw,
    .move = move,
};
