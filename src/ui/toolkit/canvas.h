/* Drawing in cells. All text is UTF-8 and untrusted: what a terminal would obey is replaced, and
 * nothing is drawn outside its box. Draw the whole screen each time; only changes are sent. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "ui/toolkit/style.h"

struct canvas;
struct theme;

struct box {
    int x, y, width, height;
};

/* Each cuts that much, or what there is, off a side of `box` and returns it. */
struct box box_take_top(struct box *box, int height);
struct box box_take_bottom(struct box *box, int height);
struct box box_take_left(struct box *box, int width);
struct box box_take_right(struct box *box, int width);
/* Empty when the box has no such row. */
struct box box_row(struct box box, int row);
struct box box_inset(struct box box, int columns, int rows);
struct box box_centred(struct box outer, int width, int height);
bool box_contains(struct box box, int x, int y);

/* Signs that have an ASCII form for plain terminals. Each is one cell wide. */
enum glyph {
    GLYPH_HORIZONTAL,
    GLYPH_VERTICAL,
    GLYPH_TOP_LEFT,
    GLYPH_TOP_RIGHT,
    GLYPH_BOTTOM_LEFT,
    GLYPH_BOTTOM_RIGHT,
    GLYPH_OPEN,   /* an expanded row */
    GLYPH_CLOSED, /* one that can be expanded */
    GLYPH_NEXT,   /* between the steps of a path */
    GLYPH_BACK,   /* a row that belongs further left than there is room for */
    GLYPH_DOT,    /* between the parts of a line */
    GLYPH_BULLET,
    GLYPH_TICK,
    GLYPH_UP,
    GLYPH_DOWN,
    GLYPH_FULL,
    GLYPH_MEDIUM,
    GLYPH_LIGHT,
    GLYPH_DIAMOND,
};

bool canvas_is_unicode(const struct canvas *canvas);
const char *canvas_glyph(const struct canvas *canvas, enum glyph glyph);

void canvas_fill(struct canvas *canvas, struct box box, style look);
void canvas_repeat(struct canvas *canvas, struct box box, style look, const char *character);

/* These draw on the first row of `line`, and cut what they used off it, so that calls chain. Text
 * that does not fit ends in an ellipsis. */
void canvas_put(struct canvas *canvas, struct box *line, style look, const char *text);
void canvas_put_right(struct canvas *canvas, struct box *line, style look, const char *text);
PRINTF_LIKE(4)
void canvas_format(struct canvas *canvas, struct box *line, style look, const char *format, ...);
/* For a text that differs from its like at the end, as files and counters do: it loses its middle.
 */
void canvas_put_ends(struct canvas *canvas, struct box *line, style look, const char *text);
/* A function's name, shortened so that its own name stays. */
void canvas_put_name(struct canvas *canvas, struct box *line, style look, const char *name);

/* One frame of a flame graph, or one slice: filled, labelled, and set off from its neighbour.
 * Returns the room that the label left. */
struct box canvas_block(struct canvas *canvas, struct box line, style look, const char *name);

/* Wraps at spaces and line breaks, and cuts the rows that it used off `box`. A line that the box
 * cuts short ends in an ellipsis. */
void canvas_paragraph(struct canvas *canvas, struct box *box, style look, const char *text);
int canvas_paragraph_height(const char *text, int width);
/* Returns the length in bytes of the row that starts at `*text`, and steps to the next row. */
size_t canvas_wrap(const char **text, int width);
/* A few words in the middle of a box that has nothing else to show. */
void canvas_notice(struct canvas *canvas, struct box box, style look, const char *text);
/* A title followed by a line across the row. */
void canvas_rule(struct canvas *canvas, struct box line, const char *title);
/* Clears the box, draws a border with a title, and returns the room inside. */
struct box canvas_frame(struct canvas *canvas, struct box box, const char *title);
/* Shows the terminal's cursor there, until the next frame. */
void canvas_place_caret(struct canvas *canvas, int x, int y);

/* For terminal.c, once curses has started. */
struct canvas *canvas_create(bool is_unicode);
void canvas_use_theme(struct canvas *canvas, const struct theme *theme);
struct box canvas_begin(struct canvas *canvas);
void canvas_show(struct canvas *canvas);
void canvas_free(struct canvas *canvas);
