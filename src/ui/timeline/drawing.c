#include "ui/timeline/drawing.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/logs.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "ui/search.h"
#include "ui/toolkit/chart.h"
#include "ui/views/colours.h"

enum {
    DETAIL_ROWS = 2,
    CELLS_BETWEEN_TICKS = 13
};

struct timeline_boxes timeline_lay_out(struct box box) {
    struct timeline_boxes boxes = {.details = box_take_bottom(&box, DETAIL_ROWS)};
    int label_width = MIN(MAX(box.width / 5, 20), 34);
    boxes.axis = box_take_top(&box, 1);
    boxes.labels = box_take_left(&box, label_width);
    boxes.cells = box;
    return boxes;
}

struct time_text timeline_time_text(int64_t time_ns, int64_t step_ns) {
    int decimals = 0;
    int64_t unit_ns = NS_PER_SECOND;
    for (; unit_ns > MAX(step_ns, 1); unit_ns /= 10)
        decimals++;
    struct time_text result;
    uint64_t size_ns = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
    snprintf(result.text, sizeof result.text, "%s%" PRIu64 "%s%.*" PRIu64 "s",
             time_ns < 0 ? "-" : "", size_ns / NS_PER_SECOND, decimals ? "." : "", decimals,
             size_ns % NS_PER_SECOND / (uint64_t)unit_ns);
    return result;
}

style timeline_priority_style(int priority) {
    return priority >= LOG_ERROR     ? ROLE_LOG_ERROR
           : priority == LOG_WARNING ? ROLE_LOG_WARNING
           : priority == LOG_INFO    ? ROLE_LOG_INFO
                                     : ROLE_LOG_DEBUG;
}

static struct box cell_box(struct box line, int column, int width) {
    box_take_left(&line, column);
    return box_take_left(&line, width);
}

/* 1, 2 or 5 times a power of ten. */
static int64_t tick_step(const struct picture *picture) {
    double least_ns = (double)picture->span_ns * CELLS_BETWEEN_TICKS / picture->columns;
    for (int64_t power = 1;; power *= 10)
        for (const int *factor = (const int[]){1, 2, 5, 0}; *factor; factor++)
            if ((double)(power * *factor) >= MIN(least_ns, 1e18))
                return power * *factor;
}

static void draw_axis(struct browser *browser, const struct picture *picture,
                      const struct timeline_boxes *boxes) {
    struct canvas *canvas = browser->canvas;
    struct box line = boxes->axis, corner = box_take_left(&line, boxes->labels.width);
    canvas_format(canvas, &corner, ROLE_FAINT, " %s shown",
                  units_format(MIN(picture->span_ns, picture->duration_ns), "ns").text);
    const struct query *query = &browser->query;
    int first = 0, end = 0; /* of the selected range */
    if (query->from_ns || query->has_end) {
        first = picture_column(picture, query->from_ns);
        end = query->has_end ? picture_column(picture, query->to_ns) + 1 : picture->columns;
        canvas_fill(canvas, cell_box(line, MAX(first, 0), end - MAX(first, 0)), ROLE_FILTER);
    }
    int64_t step_ns = tick_step(picture);
    for (int64_t time_ns = (picture->start_ns + step_ns - 1) / step_ns * step_ns;
         time_ns - picture->start_ns < picture->span_ns; time_ns += step_ns) {
        int column = picture_column(picture, time_ns);
        char *label = memory_format("%s%s", canvas_glyph(canvas, GLYPH_VERTICAL),
                                    timeline_time_text(time_ns, step_ns).text);
        struct box place = cell_box(line, column, text_width(label));
        /* Under the cursor's mark, a time would read as another. */
        bool is_covered =
            picture->cursor_column > column && picture->cursor_column < column + place.width;
        if (place.width == text_width(label) && !is_covered)
            canvas_put(canvas, &place, column >= first && column < end ? ROLE_FILTER : ROLE_FAINT,
                       label);
        free(label);
    }
    canvas_repeat(canvas, cell_box(line, picture->cursor_column, 1), ROLE_MARK,
                  canvas_glyph(canvas, GLYPH_DOWN));
}

static void draw_label(struct canvas *canvas, struct box line, const struct row *row,
                       bool has_cursor) {
    enum role ground = has_cursor ? ROLE_CURSOR : row->key.kind == ROW_GROUP ? ROLE_BAR : ROLE_TEXT;
    canvas_fill(canvas, line, ground);
    box_take_right(&line, 1);
    box_take_left(&line, row->key.kind == ROW_GROUP ? 0 : 1);
    const char *sign =
        row->can_fold ? canvas_glyph(canvas, row->is_folded ? GLYPH_CLOSED : GLYPH_OPEN) : " ";
    canvas_format(canvas, &line, style_on(ROLE_FAINT, ground), "%s ", sign);
    char number[24] = "";
    if (row->number >= 0)
        snprintf(number, sizeof number, " %" PRId64, row->number);
    struct box name = line;
    box_take_right(&name, text_width(number));
    (row->key.kind == ROW_COUNTER ? canvas_put_ends : canvas_put)(
        canvas, &name, style_on(row->key.kind == ROW_GROUP ? ROLE_STRONG : ROLE_TEXT, ground),
        row->name);
    box_take_left(&line, name.x - line.x);
    canvas_put(canvas, &line, style_on(row->key.kind == ROW_CPU ? ROLE_TEXT : ROLE_FAINT, ground),
               number);
}

static style block_style(struct browser *browser, const struct picture *picture,
                         const struct row *row, const struct picture_cell *cell) {
    if (search_has_text(browser, cell->name))
        return ROLE_FLAME_MATCH;
    if (row->key.kind == ROW_THREAD)
        return ROLE_FLAME_OUTSIDE;
    if (cell->function)
        return colours_for_function(&picture->functions.items[cell->function]);
    return cell->is_jank ? ROLE_JANK : style_for_name(ROLE_SLICE, cell->name);
}

static void draw_level(struct canvas *canvas, struct box box, const struct row *row,
                       const struct picture_cell *cell, enum role ground) {
    static const enum role roles[STATE_COUNT] = {[STATE_RUNNING] = ROLE_RUNNING,
                                                 [STATE_RUNNABLE] = ROLE_RUNNABLE,
                                                 [STATE_BLOCKED] = ROLE_BLOCKED};
    /* A wait has its own texture, so that it can be told from running without colours. */
    bool is_wait = cell->state != STATE_RUNNING && cell->level > 0.5;
    if (row->key.kind == ROW_COUNTER)
        chart_column(canvas, box, style_on(ROLE_COUNTER, ground), cell->level);
    else if (cell->state == STATE_SLEEPING)
        canvas_repeat(canvas, box, style_on(ROLE_SLEEPING, ground),
                      row->key.kind == ROW_CPU ? " " : canvas_glyph(canvas, GLYPH_DOT));
    else if (is_wait)
        canvas_repeat(
            canvas, box, style_on(roles[cell->state], ground),
            canvas_glyph(canvas, cell->state == STATE_BLOCKED ? GLYPH_MEDIUM : GLYPH_LIGHT));
    else /* a little short of full, so that rows stay apart */
        chart_column(canvas, box, style_on(roles[cell->state], ground), cell->level * 0.875);
}

static void draw_cells(struct browser *browser, const struct picture *picture, size_t index,
                       struct box line) {
    struct canvas *canvas = browser->canvas;
    const struct row *row = &picture->rows.items[index];
    const struct picture_cell *cells =
        picture->cells + (index - picture->top) * (size_t)picture->columns;
    for (int column = 0; column < picture->columns; column++) {
        const struct picture_cell *cell = &cells[column];
        struct box box = cell_box(line, column, MAX(cell->width, 1));
        bool has_cursor = index == picture->cursor && picture->cursor_column >= column &&
                          picture->cursor_column < column + MAX(cell->width, 1);
        enum role ground = has_cursor                   ? ROLE_CURSOR
                           : row->key.kind == ROW_GROUP ? ROLE_BAR
                                                        : ROLE_TEXT;
        if (cell->kind == CELL_BLOCK || cell->kind == CELL_BRIEF) {
            style look = has_cursor ? ROLE_FLAME_CURSOR : block_style(browser, picture, row, cell);
            if (cell->kind == CELL_BLOCK)
                canvas_block(canvas, box, look, cell->name);
            else
                canvas_repeat(canvas, box, look, canvas_glyph(canvas, GLYPH_LIGHT));
        } else if (cell->kind == CELL_LEVEL) {
            canvas_fill(canvas, box, ground);
            draw_level(canvas, box, row, cell, ground);
        } else if (cell->kind == CELL_MARK) {
            canvas_repeat(
                canvas, box,
                style_on(cell->state ? timeline_priority_style(cell->state) : ROLE_ACCENT, ground),
                canvas_glyph(canvas, GLYPH_DIAMOND));
        } else if (cell->kind == CELL_EMPTY) {
            canvas_fill(canvas, box, ground);
        }
    }
}

static void draw_details(struct canvas *canvas, const struct picture *picture, struct box box) {
    canvas_fill(canvas, box, ROLE_BAR);
    box = box_inset(box, 1, 0);
    struct box line = box_row(box, 0), second = box_row(box, 1);
    const struct picture_focus *focus = &picture->focus;
    int64_t step_ns = MIN(picture->span_ns / picture->columns, NS_PER_MS);
    int64_t time_ns =
        focus->exists ? focus->start_ns : picture_time(picture, picture->cursor_column);
    char *place = memory_format("  at %s", timeline_time_text(time_ns, step_ns).text);
    canvas_put_right(canvas, &line, style_on(ROLE_FAINT, ROLE_BAR), place);
    free(place);
    if (!focus->exists) {
        canvas_put(canvas, &line, style_on(ROLE_FAINT, ROLE_BAR),
                   picture->rows.items[picture->cursor].name);
        return;
    }
    if (focus->end_ns > focus->start_ns || focus->is_unfinished) {
        char *length =
            memory_format("  %s%s", units_format(focus->end_ns - focus->start_ns, "ns").text,
                          focus->is_unfinished ? " so far" : "");
        canvas_put_right(canvas, &line, style_on(ROLE_STRONG, ROLE_BAR), length);
        free(length);
    }
    (focus->function ? canvas_put_name : canvas_put)(canvas, &line, style_on(ROLE_STRONG, ROLE_BAR),
                                                     focus->title);
    canvas_put(canvas, &second, style_on(ROLE_TEXT, ROLE_BAR), focus->detail);
}

void timeline_draw(struct browser *browser, const struct picture *picture,
                   const struct timeline_boxes *boxes) {
    if (!picture->rows.count) {
        canvas_notice(browser->canvas, boxes->cells, ROLE_FAINT, "Nothing has happened yet.");
        return;
    }
    draw_axis(browser, picture, boxes);
    for (size_t index = picture->top; index < picture->end; index++) {
        int line = (int)(index - picture->top);
        const struct row *row = &picture->rows.items[index];
        draw_cells(browser, picture, index, box_row(boxes->cells, line));
        struct box label = box_row(boxes->labels, line);
        if (row->key.kind == ROW_GROUP && label.width)
            label.width =
                MIN(MAX(label.width, text_width(row->name) + 12), label.width + boxes->cells.width);
        draw_label(browser->canvas, label, row, index == picture->cursor);
    }
    draw_details(browser->canvas, picture, boxes->details);
}
