#include "ui/pickers/history.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "ui/pickers/step.h"

enum {
    COLUMN_NAME,
    COLUMN_PLACE,
    COLUMN_SIZE,
    COLUMN_AGE,
};

static const struct grid_column columns[] = {
    [COLUMN_NAME] = {"Recent captures"},
    [COLUMN_PLACE] = {"", 18, .needs_width = 60},
    [COLUMN_SIZE] = {"Size", 9, true},
    [COLUMN_AGE] = {"Age", 8, true},
};

void history_begin(struct history *history) {
    history->items.count = 0;
    vector_each (capture, &history->recent)
        vector_push(&history->items,
                    (struct history_item){capture->path, NULL, capture->size_bytes,
                                          capture->modified_unix_ns / NS_PER_SECOND,
                                          capture->condition});
}

void history_add(struct history *history, const char *device_id, const stored_files *files) {
    vector_each (file, files)
        vector_push(&history->items, (struct history_item){file->path, device_id, file->size_bytes,
                                                           file->modified_unix_seconds});
}

static int compare_newest_first(const void *first, const void *second) {
    const struct history_item *a = first, *b = second;
    int order = COMPARE(b->modified_unix_seconds, a->modified_unix_seconds);
    return order ? order : strcmp(a->path, b->path);
}

static bool is_selected(const struct history *history, size_t row) {
    return row < history->items.count &&
           strcmp(history->items.items[row].path, history->selected_path) == 0;
}

void history_end(struct history *history) {
    vector_sort(&history->items, compare_newest_first);
    if (history->selected_path && !is_selected(history, history->list.cursor))
        for (size_t row = 0; row < history->items.count; row++)
            if (is_selected(history, row))
                history->list.cursor = row;
    list_place(&history->list, history->list.box, history->items.count);
}

const struct history_item *history_select(struct history *history) {
    if (!history->items.count)
        return NULL;
    const struct history_item *item = &history->items.items[history->list.cursor];
    picker_set_text(&history->selected_path, item->path);
    return item;
}

static struct quantity format_age(int64_t modified_unix_seconds) {
    long long minutes = (time(NULL) - modified_unix_seconds) / 60;
    struct quantity age = {"now"};
    if (minutes >= 48 * 60)
        snprintf(age.text, sizeof age.text, "%lld d", minutes / (24 * 60));
    else if (minutes >= 60)
        snprintf(age.text, sizeof age.text, "%lld h", minutes / 60);
    else if (minutes > 0)
        snprintf(age.text, sizeof age.text, "%lld min", minutes);
    return age;
}

void history_draw(struct history *history, struct canvas *canvas, struct box box) {
    struct grid grid = grid_begin(canvas, &box, columns, COUNT_OF(columns));
    struct list *list = &history->list;
    list_place(list, box, history->items.count);
    if (!list->count)
        canvas_put(canvas, &box, ROLE_FAINT, " None yet. Choose a device above to make one.");
    for (size_t row = list->top; row < list_end(list); row++) {
        const struct history_item *item = &history->items.items[row];
        struct box line = list_draw_row(list, canvas, row),
                   place = grid_cell(&grid, line, COLUMN_PLACE);
        enum role ground = list_ground(list, row);
        style faint = style_on(ROLE_FAINT, ground);
        grid_put(&grid, canvas, line, COLUMN_NAME, style_on(ROLE_TEXT, ground),
                 text_base_name(item->path));
        if (item->device_id)
            canvas_format(canvas, &place, style_on(ROLE_ACCENT, ground), "on %s", item->device_id);
        else if (item->condition == CAPTURE_LIVE)
            canvas_put(canvas, &place, style_on(ROLE_LIVE, ground), "still recording");
        else if (item->condition == CAPTURE_ABANDONED)
            canvas_put(canvas, &place, style_on(ROLE_WARNING, ground), "interrupted");
        grid_put(&grid, canvas, line, COLUMN_SIZE, faint,
                 units_format(item->size_bytes, "bytes").text);
        grid_put(&grid, canvas, line, COLUMN_AGE, faint,
                 format_age(item->modified_unix_seconds).text);
    }
}

void history_free(struct history *history) {
    recent_free(&history->recent);
    vector_free(&history->items);
    free(history->selected_path);
}
