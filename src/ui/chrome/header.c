#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "ui/chrome/chrome.h"
#include "ui/recording.h"

enum {
    BANNER_ROWS = 2,
    ORIGIN_WIDTH = 44, /* that the capture's settings leave for what is profiled */
};

static style on_bar(enum role role) {
    return style_on(role, ROLE_BAR);
}

static void put_status(struct browser *browser, struct box *line, enum role role,
                       const char *text) {
    canvas_put_right(browser->canvas, line, on_bar(role), text);
    box_take_right(line, 2);
}

static void draw_health(struct browser *browser, struct box *line) {
    if (!browser->summary)
        return;
    int counts[SEVERITY_LOSS + 1] = {0};
    vector_each (finding, &browser->summary->health)
        counts[finding->severity]++;
    char warnings[48];
    snprintf(warnings, sizeof warnings, "no loss, %d warning%s", counts[SEVERITY_WARNING],
             counts[SEVERITY_WARNING] == 1 ? "" : "s");
    if (counts[SEVERITY_LOSS] || browser->status.phase == LOAD_FAILED)
        put_status(browser, line, ROLE_ERROR, "data lost");
    else if (counts[SEVERITY_WARNING])
        put_status(browser, line, ROLE_WARNING, warnings);
    else
        put_status(browser, line, ROLE_GOOD, "no loss");
}

static void draw_live(struct browser *browser, struct box *line) {
    const struct recording_status *recording = &browser->recording;
    int64_t elapsed_ns = browser->summary ? browser->summary->duration_ns : 0;
    if (recording->is_running && recording->started_unix_ns)
        elapsed_ns = clock_read_ns(CLOCK_REALTIME) - recording->started_unix_ns;
    long long seconds = MAX(elapsed_ns, 0) / NS_PER_SECOND;
    bool is_in_between = recording->is_running && recording->phase != PHASE_RECORDING;
    char text[64];
    snprintf(text, sizeof text, "%s %s %lld:%02lld", canvas_glyph(browser->canvas, GLYPH_BULLET),
             is_in_between ? capture_phase_name(recording->phase) : "live", seconds / 60,
             seconds % 60);
    put_status(browser, line, is_in_between ? ROLE_WARNING : ROLE_LIVE, text);
}

static void draw_progress(struct browser *browser, struct box *line) {
    const struct load_status *status = &browser->status;
    char text[64];
    if (status->total_bytes)
        snprintf(text, sizeof text, "loading %.0f%%",
                 100.0 * (double)status->done_bytes / (double)status->total_bytes);
    else
        snprintf(text, sizeof text, "loading %llu MiB",
                 (unsigned long long)status->done_bytes >> 20);
    put_status(browser, line, ROLE_WARNING, text);
}

static void draw_status(struct browser *browser, struct box *line) {
    box_take_right(line, 1);
    draw_health(browser, line);
    if (browser_is_live(browser))
        draw_live(browser, line);
    else if (browser->status.phase == LOAD_READING)
        draw_progress(browser, line);
    else if (browser->status.is_naming)
        put_status(browser, line, ROLE_WARNING, "finding names");
    else if (requests_are_busy(&browser->requests))
        put_status(browser, line, ROLE_WARNING, "working");
    else if (browser->source->launch)
        put_status(browser, line, ROLE_TEXT, "ended");
    if (browser->is_frozen)
        put_status(browser, line, ROLE_FILTER, " frozen ");
}

static const char *fact(const struct browser *browser, const char *name) {
    if (browser->summary)
        vector_each (each, &browser->summary->facts)
            if (strcmp(each->name, name) == 0)
                return each->text;
    return NULL;
}

static void draw_sides(struct browser *browser, struct box line) {
    const char *const labels[] = {"before ", "after "};
    const char *paths[] = {browser->source->before_path, browser->source->path};
    bool share_name = strcmp(text_base_name(paths[0]), text_base_name(paths[1])) == 0;
    for (int side = 0; side < 2; side++) {
        const char *name = share_name ? paths[side] : text_base_name(paths[side]);
        struct box part = box_take_left(
            &line, side ? line.width : MIN(text_width(name) + text_width(*labels), line.width / 2));
        canvas_put(browser->canvas, &part, on_bar(ROLE_FAINT), labels[side]);
        canvas_put_ends(browser->canvas, &part, on_bar(ROLE_STRONG), name);
        box_take_left(&line, 2);
    }
}

/* Part of a number would be another number. */
static void put_whole(struct canvas *canvas, struct box *line, const char *text) {
    if (text_width(text) <= line->width)
        canvas_put(canvas, line, on_bar(ROLE_FAINT), text);
}

static void draw_origin(struct browser *browser, struct box line) {
    struct canvas *canvas = browser->canvas;
    const struct summary *summary = browser->summary;
    const char *path = browser->source->path, *device = fact(browser, "device");
    size_t processes = 0;
    for (size_t i = 0; summary && i < summary->processes.count; i++)
        processes += summary->processes.items[i].total != 0;
    bool leads_with_file = !browser->source->launch || !processes;
    if (leads_with_file)
        canvas_put(canvas, &line, on_bar(ROLE_STRONG),
                   strcmp(path, "-") == 0 ? "standard input" : text_base_name(path));
    box_take_left(&line, leads_with_file ? 2 : 0);
    if (device && line.width > text_width(device) + 24)
        canvas_format(canvas, &line, ROLE_BAR, "%s %s ", device, canvas_glyph(canvas, GLYPH_NEXT));
    if (!processes || !summary->processes.items->pid || line.width < 10)
        return;
    const struct task_total *first = summary->processes.items;
    canvas_put(canvas, &line, on_bar(leads_with_file ? ROLE_TEXT : ROLE_STRONG),
               text_base_name(first->name));
    char text[64];
    snprintf(text, sizeof text, *first->name ? " (%lld)" : "pid %lld", (long long)first->pid);
    put_whole(canvas, &line, text);
    snprintf(text, sizeof text, " and %zu more", processes - 1);
    if (processes > 1)
        put_whole(canvas, &line, text);
}

static void draw_settings(struct browser *browser, struct box *line) {
    const struct capture_options *options = browser->source->options;
    struct buffer text = {0};
    if (options->cpu)
        buffer_format(&text, options->frequency_hz ? "CPU at %lld Hz  " : "CPU  ",
                      (long long)options->frequency_hz);
    if (options->heap)
        buffer_format(&text, "heap, every %s  ",
                      units_format(options->interval_bytes ? options->interval_bytes
                                                           : CAPTURE_DEFAULT_INTERVAL_BYTES,
                                   "bytes")
                          .text);
    if (text_width(buffer_text(&text)) + ORIGIN_WIDTH <= line->width)
        canvas_put_right(browser->canvas, line, on_bar(ROLE_FAINT), buffer_text(&text));
    buffer_free(&text);
}

static void draw_title(struct browser *browser, struct box line) {
    canvas_fill(browser->canvas, line, ROLE_BAR);
    canvas_put(browser->canvas, &line, ROLE_BRAND, " stacktop ");
    box_take_left(&line, 1);
    draw_status(browser, &line);
    if (browser->source->options)
        draw_settings(browser, &line);
    (browser->source->before_path ? draw_sides : draw_origin)(browser, line);
}

static bool is_listed(const struct browser *browser, size_t tab) {
    return tab == browser->tab || (tabs[tab].is_listed && browser_can_show(browser, tab));
}

/* How many letters of their names the tabs behind can keep. */
static int tab_letters(const struct browser *browser, int width, int gap) {
    for (int letters = 8;; letters--) {
        int used = 0;
        for (size_t tab = 0; tab < TAB_COUNT; tab++)
            if (is_listed(browser, tab))
                used += tab == browser->tab
                            ? text_width(tabs[tab].view->name) + 4
                            : MIN(text_width(tabs[tab].view->name), letters) + 2 + gap;
        if (used <= width || !letters)
            return letters;
    }
}

static void draw_tabs(struct browser *browser, struct box line) {
    int gap = tab_letters(browser, line.width, 2) == 8 ? 2 : 1;
    int letters = tab_letters(browser, line.width, gap);
    for (size_t tab = 0; tab < TAB_COUNT; tab++) {
        browser->tab_boxes[tab] = (struct box){0};
        if (!is_listed(browser, tab))
            continue;
        struct box start = line;
        const char *name = tabs[tab].view->name;
        if (tab == browser->tab) {
            canvas_format(browser->canvas, &line, ROLE_TAB_CURRENT, " %c %s ", tabs[tab].key, name);
        } else {
            canvas_format(browser->canvas, &line, ROLE_KEY, " %c", tabs[tab].key);
            canvas_format(browser->canvas, &line, ROLE_TAB, "%s%.*s%*s", letters ? " " : "",
                          letters, name, gap - 1, "");
        }
        browser->tab_boxes[tab] = box_take_left(&start, line.x - start.x);
    }
}

/* The first that is a loss or, with no stacks to look at, a warning. */
static const struct finding *gravest_finding(const struct browser *browser) {
    if (browser->summary)
        vector_each (finding, &browser->summary->health)
            if (finding->severity == SEVERITY_LOSS ||
                (finding->severity == SEVERITY_WARNING && !browser_has_stacks(browser)))
                return finding;
    return NULL;
}

static const char *gravest_news(const struct browser *browser, const struct finding *finding) {
    const struct recording_status *recording = &browser->recording;
    if (browser->status.phase == LOAD_FAILED)
        return browser->status.error.message;
    if (recording->has_failed || (recording->is_running && recording->phase == PHASE_RECONNECTING))
        return recording->note;
    return finding ? finding->message : NULL;
}

static void draw_banner(struct browser *browser, struct box *body) {
    struct error change;
    const struct finding *retry = recording_find_retry(browser, NULL, &change);
    const struct finding *gravest = gravest_finding(browser);
    if (retry && gravest && gravest->severity > retry->severity)
        retry = NULL;
    const char *news = gravest_news(browser, retry ? retry : gravest);
    if (!news || tabs[browser->tab].view == &health_view)
        return;
    int height = MIN(canvas_paragraph_height(news, body->width - 4), BANNER_ROWS);
    struct box banner = box_inset(box_take_top(body, height + (retry != NULL)), 1, 0);
    struct box sign = box_take_left(&banner, 2), text = box_take_top(&banner, height);
    canvas_put(browser->canvas, &sign, ROLE_ERROR, "!");
    canvas_paragraph(browser->canvas, &text, ROLE_WARNING, news);
    if (retry) {
        canvas_put(browser->canvas, &banner, ROLE_KEY, "R");
        canvas_format(browser->canvas, &banner, ROLE_TEXT, " retry: %s", change.message);
    }
}

void header_draw(struct browser *browser, struct box *body) {
    draw_title(browser, box_take_top(body, 1));
    draw_tabs(browser, box_take_top(body, 1));
    draw_banner(browser, body);
}
