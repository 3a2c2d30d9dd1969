#include "ui/toolkit/canvas.h"

static int within(int wanted, int room) {
    return MAX(MIN(wanted, room), 0);
}

struct box box_take_top(struct box *box, int height) {
    struct box part = {box->x, box->y, box->width, within(height, box->height)};
    box->y += part.height;
    box->height -= part.height;
    return part;
}

struct box box_take_bottom(struct box *box, int height) {
    height = within(height, box->height);
    box->height -= height;
    return (struct box){box->x, box->y + box->height, box->width, height};
}

struct box box_take_left(struct box *box, int width) {
    struct box part = {box->x, box->y, within(width, box->width), box->height};
    box->x += part.width;
    box->width -= part.width;
    return part;
}

struct box box_take_right(struct box *box, int width) {
    width = within(width, box->width);
    box->width -= width;
    return (struct box){box->x + box->width, box->y, width, box->height};
}

struct box box_row(struct box box, int row) {
    bool exists = row >= 0 && row < box.height;
    return exists ? (struct box){box.x, box.y + row, box.width, 1} : (struct box){0};
}

struct box box_inset(struct box box, int columns, int rows) {
    return (struct box){box.x + columns, box.y + rows, MAX(box.width - 2 * columns, 0),
                        MAX(box.height - 2 * rows, 0)};
}

struct box box_centred(struct box outer, int width, int height) {
    width = within(width, outer.width);
    height = within(height, outer.height);
    return (struct box){outer.x + (outer.width - width) / 2, outer.y + (outer.height - height) / 2,
                        width, height};
}

bool box_contains(struct box box, int x, int y) {
    return x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
}
