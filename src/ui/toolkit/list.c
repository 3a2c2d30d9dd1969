#include "ui/toolkit/list.h"

enum {
    COLUMN_GAP = 2
};

static size_t page_of(const struct list *list) {
    return (size_t)MAX(list->box.height, 1);
}

void list_place(struct list *list, struct box box, size_t count) {
    list->box = box;
    list->count = count;
    size_t page = page_of(list);
    list->cursor = MIN(list->cursor, count ? count - 1 : 0);
    list->top = MIN(list->top, list->cursor);
    if (list->cursor >= list->top + page)
        list->top = list->cursor + 1 - page;
    list->top = MIN(list->top, count > page ? count - page : 0);
}

size_t list_end(const struct list *list) {
    return MIN(list->count, list->top + (size_t)list->box.height);
}

enum role list_ground(const struct list *list, size_t row) {
    return row == list->cursor && !list->hides_cursor ? ROLE_CURSOR : ROLE_TEXT;
}

struct box list_draw_row(const struct list *list, struct canvas *canvas, size_t row) {
    size_t page = page_of(list), offset = row - list->top;
    struct box line = box_row(list->box, (int)offset);
    struct box edge = box_take_right(&line, 1);
    canvas_fill(canvas, line, list_ground(list, row));
    if (list->count > page) {
        size_t length = MAX(page * page / list->count, 1);
        size_t start = list->top * (page - length) / (list->count - page);
        if (offset >= start && offset < start + length)
            canvas_repeat(canvas, edge, ROLE_BORDER, canvas_is_unicode(canvas) ? "▐" : "|");
    }
    box_take_left(&line, 1);
    return line;
}

void list_move(struct list *list, enum movement movement) {
    size_t page = page_of(list);
    switch (movement) {
    case MOVE_UP:
        list->cursor -= list->cursor > 0;
        break;
    case MOVE_DOWN:
        list->cursor++;
        break;
    case MOVE_PAGE_UP:
        list->cursor -= MIN(list->cursor, page);
        list->top -= MIN(list->top, page);
        break;
    case MOVE_PAGE_DOWN:
        list->cursor += page;
        list->top += page;
        break;
    case MOVE_FIRST:
        list->cursor = 0;
        break;
    case MOVE_LAST:
        list->cursor = list->count;
        break;
    default:
        break;
    }
    list_place(list, list->box, list->count);
}

bool list_click(struct list *list, int x, int y) {
    if (!box_contains(list->box, x, y) || list->top + (size_t)(y - list->box.y) >= list->count)
        return false;
    list->cursor = list->top + (size_t)(y - list->box.y);
    return true;
}

static bool is_shown(const struct grid_column *column, int grid_width) {
    return column->title && column->needs_width <= grid_width;
}

struct grid grid_begin(struct canvas *canvas, struct box *box, const struct grid_column *columns,
                       size_t count) {
    struct grid grid = {.columns = columns, .count = MIN(count, MOST_COLUMNS)};
    struct box titles = box_inset(box_take_top(box, 1), 1, 0), rest = titles;
    int spare = titles.width + COLUMN_GAP, flexible = 0;
    for (size_t i = 0; i < grid.count; i++) {
        if (is_shown(&columns[i], box->width)) {
            spare -= columns[i].width + COLUMN_GAP;
            flexible += !columns[i].width;
        }
    }
    for (size_t i = 0; i < grid.count; i++) {
        if (!is_shown(&columns[i], box->width))
            continue;
        int width = columns[i].width ? columns[i].width : spare / MAX(flexible, 1);
        struct box cell = box_take_left(&rest, width);
        box_take_left(&rest, COLUMN_GAP);
        grid.x[i] = cell.x;
        grid.width[i] = cell.width;
        grid_put(&grid, canvas, titles, i, ROLE_HEADING, columns[i].title);
    }
    return grid;
}

struct box grid_cell(const struct grid *grid, struct box line, size_t column) {
    return (struct box){grid->x[column], line.y, grid->width[column], line.height};
}

void grid_put(const struct grid *grid, struct canvas *canvas, struct box line, size_t column,
              style look, const char *text) {
    struct box cell = grid_cell(grid, line, column);
    (grid->columns[column].is_number ? canvas_put_right : canvas_put)(canvas, &cell, look, text);
}
