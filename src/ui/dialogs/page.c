#include <string.h>

#include "ui/browser.h"
#include "ui/dialog.h"

enum {
    KEY_WIDTH = 12,
    COLUMN_WIDTH = 78,
    COLUMN_GAP = 2,
};

struct page {
    struct dialog dialog;
    char *title;
    vector_text lines;
    int top, height;
};

static int line_height(const char *line, int width) {
    return strchr(line, '\t') || !*line ? 1 : canvas_paragraph_height(line, width);
}

static void draw_line(struct canvas *canvas, struct box *box, const char *text) {
    const char *tab = strchr(text, '\t');
    if (!tab && *text) {
        canvas_paragraph(canvas, box, ROLE_TEXT, text);
        return;
    }
    struct box line = box_take_top(box, 1);
    if (!tab)
        return;
    struct box first = box_take_left(&line, tab[1] ? KEY_WIDTH : line.width);
    canvas_format(canvas, &first, tab[1] ? ROLE_KEY : ROLE_HEADING, "%.*s", (int)(tab - text),
                  text);
    canvas_put(canvas, &line, ROLE_TEXT, tab + 1);
}

static void draw(struct dialog *dialog, struct canvas *canvas, struct box body, struct box footer) {
    struct page *page = (struct page *)dialog;
    int width = MIN(COLUMN_WIDTH, body.width - 4), rows = 0;
    vector_each (line, &page->lines)
        rows += line_height(*line, width);
    int columns = rows > body.height - 2 && body.width >= 2 * width + COLUMN_GAP + 4 ? 2 : 1;
    struct box place = box_centred(body, columns * (width + COLUMN_GAP) - COLUMN_GAP + 4,
                                   (rows + columns - 1) / columns + 2);
    struct box inside = canvas_frame(canvas, place, page->title);
    page->height = inside.height * columns;
    page->top = MAX(MIN(page->top, MIN(rows - page->height, (int)page->lines.count - 1)), 0);
    size_t next = (size_t)page->top;
    for (int i = 0; i < columns; i++) {
        struct box column = box_take_left(&inside, width);
        box_take_left(&inside, COLUMN_GAP);
        while (next < page->lines.count && column.height > 0)
            draw_line(canvas, &column, page->lines.items[next++]);
    }
    box_take_left(&footer, 1);
    if (rows > page->height)
        keys_draw_hint(canvas, &footer, "j k Space", next < page->lines.count ? "more" : "scroll");
    keys_draw_hint(canvas, &footer, "Esc", "close");
}

static void handle(struct dialog *dialog, struct browser *browser, struct event event) {
    struct page *page = (struct page *)dialog;
    enum movement movement = event.key == ' ' ? MOVE_PAGE_DOWN : keys_movement(event.key);
    if (movement == MOVE_NONE)
        dialog_open(browser, NULL);
    else
        page->top += keys_scroll(movement, page->height, (int)page->lines.count);
}

static void release(struct dialog *dialog) {
    struct page *page = (struct page *)dialog;
    free(page->title);
    vector_free_texts(&page->lines);
}

void page_open(struct browser *browser, const char *title, const char *text) {
    struct page *page = memory_zeroed(1, sizeof *page);
    *page = (struct page){{draw, handle, release}, memory_text(title)};
    while (*text) {
        size_t length = strcspn(text, "\n");
        vector_push(&page->lines, memory_text_sized(text, length));
        text += length + (text[length] == '\n');
    }
    dialog_open(browser, &page->dialog);
}
