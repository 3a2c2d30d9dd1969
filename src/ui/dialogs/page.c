#include <string.h>

#include "ui/browser.h"
#include "ui/dialog.h"

enum {
    KEY_WIDTH = 11,
    COLUMN_WIDTH = 78,
    COLUMN_GAP = 2,
};

/* A row of the screen. Its texts are parts of the page's. */
struct page_row {
    const char *key, *text; /* no key in plain text, and an empty one where a meaning goes on */
    int key_length, length;
    bool is_heading;
};

struct page {
    struct dialog dialog;
    char *title, *text;
    VECTOR(struct page_row) rows;
    int width; /* that the rows were broken at */
    int top, height;
};

/* Returns the start of the next line. */
static const char *add_line(struct page *page, const char *line) {
    size_t length = strcspn(line, "\n"), key_length = strcspn(line, "\t\n");
    const char *end = line + length;
    if (key_length + 1 == length) {
        vector_push(&page->rows,
                    (struct page_row){.text = line, .length = (int)key_length, .is_heading = true});
        return end + (*end == '\n');
    }
    struct page_row row = {0};
    if (key_length < length) {
        row = (struct page_row){.key = line, .key_length = (int)key_length};
        line += key_length + 1;
    }
    do {
        row.text = line;
        row.length = (int)canvas_wrap(&line, page->width - (row.key ? KEY_WIDTH : 0));
        vector_push(&page->rows, row);
        row.key_length = 0;
    } while (line < end);
    return end + (*end == '\n');
}

static void break_rows(struct page *page, int width) {
    if (width == page->width)
        return;
    page->width = width;
    page->rows.count = 0;
    for (const char *line = page->text; *line;)
        line = add_line(page, line);
}

static void draw_row(struct canvas *canvas, struct box line, const struct page_row *row) {
    if (row->key) {
        struct box key = box_take_left(&line, KEY_WIDTH);
        canvas_format(canvas, &key, ROLE_KEY, "%.*s", row->key_length, row->key);
    }
    canvas_format(canvas, &line, row->is_heading ? ROLE_HEADING : ROLE_TEXT, "%.*s", row->length,
                  row->text);
}

static void draw(struct dialog *dialog, struct canvas *canvas, struct box body, struct box footer) {
    struct page *page = (struct page *)dialog;
    int width = MIN(COLUMN_WIDTH, body.width - 4);
    break_rows(page, width);
    int rows = (int)page->rows.count;
    int columns = rows > body.height - 2 && body.width >= 2 * width + COLUMN_GAP + 4 ? 2 : 1;
    struct box place = box_centred(body, columns * (width + COLUMN_GAP) - COLUMN_GAP + 4,
                                   (rows + columns - 1) / columns + 2);
    struct box inside = canvas_frame(canvas, place, page->title);
    page->height = inside.height * columns;
    page->top = MAX(MIN(page->top, rows - page->height), 0);
    int next = page->top;
    for (int i = 0; i < columns; i++) {
        struct box column = box_take_left(&inside, width);
        box_take_left(&inside, COLUMN_GAP);
        while (next < rows && column.height > 0)
            draw_row(canvas, box_take_top(&column, 1), &page->rows.items[next++]);
    }
    box_take_left(&footer, 1);
    if (rows > page->height)
        keys_draw_hint(canvas, &footer, "j k Space", next < rows ? "more" : "scroll");
    keys_draw_hint(canvas, &footer, "Esc", "close");
}

static void handle(struct dialog *dialog, struct browser *browser, struct event event) {
    struct page *page = (struct page *)dialog;
    enum movement movement = event.key == ' ' ? MOVE_PAGE_DOWN : keys_movement(event.key);
    if (movement == MOVE_NONE)
        dialog_open(browser, NULL);
    else
        page->top += keys_scroll(movement, page->height, (int)page->rows.count);
}

static void release(struct dialog *dialog) {
    struct page *page = (struct page *)dialog;
    free(page->title);
    free(page->text);
    vector_free(&page->rows);
}

void page_open(struct browser *browser, const char *title, const char *text) {
    struct page *page = memory_zeroed(1, sizeof *page);
    *page = (struct page){{draw, handle, release}, memory_text(title), memory_text(text)};
    dialog_open(browser, &page->dialog);
}
