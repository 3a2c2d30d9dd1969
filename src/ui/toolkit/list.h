/* The cursor and scrolling of a list, and the columns of a table. The caller draws the rows:
 *
 *     list_place(&list, box, count);
 *     for (size_t row = list.top; row < list_end(&list); row++) {
 *         struct box line = list_draw_row(&list, canvas, row);
 *         canvas_put(canvas, &line, style_on(ROLE_TEXT, list_ground(&list, row)), names[row]);
 *     }
 */
#pragma once

#include "ui/toolkit/keys.h"

/* Zeroed is empty. */
struct list {
    size_t count, cursor, top;
    struct box box;
    bool hides_cursor; /* while another list has the keys */
};

/* Keeps the cursor within the rows and on the screen. */
void list_place(struct list *list, struct box box, size_t count);
/* One past the last row on the screen. */
size_t list_end(const struct list *list);
/* ROLE_CURSOR or ROLE_TEXT. */
enum role list_ground(const struct list *list, size_t row);
/* Fills the row and its part of the scroll bar, and returns the room between the margins. */
struct box list_draw_row(const struct list *list, struct canvas *canvas, size_t row);
void list_move(struct list *list, enum movement movement);
/* Returns false when there is no row there. */
bool list_click(struct list *list, int x, int y);

enum {
    MOST_COLUMNS = 12
};

struct grid_column {
    const char *title; /* NULL leaves the column out */
    int width;         /* 0 takes what the others leave */
    bool is_number;    /* aligned to the right */
    int needs_width;   /* the column is left out of a table narrower than this */
};

struct grid {
    const struct grid_column *columns;
    size_t count;
    int x[MOST_COLUMNS], width[MOST_COLUMNS];
};

/* Lays the columns out to match list_draw_row(), and cuts their titles off the top of `box`. The
 * columns must outlive the table. */
struct grid grid_begin(struct canvas *canvas, struct box *box, const struct grid_column *columns,
                       size_t count);
/* The column's part of a row; empty when it was left out. */
struct box grid_cell(const struct grid *grid, struct box line, size_t column);
void grid_put(const struct grid *grid, struct canvas *canvas, struct box line, size_t column,
              style look, const char *text);
