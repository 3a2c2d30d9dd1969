#include <ctype.h>
#include <string.h>

#include "base/arena.h"
#include "base/text.h"
#include "ui/browser.h"
#include "ui/dialog.h"
#include "ui/toolkit/input.h"
#include "ui/toolkit/list.h"

enum {
    LEAST_WIDTH = 36,
    /* The border, the margins, the tick, and the gap before the detail. */
    TRIM_WIDTH = 11,
};

struct menu {
    struct dialog dialog;
    const char *title;
    menu_choice *choose;
    void *target;
    struct arena texts;
    VECTOR(struct menu_item) items;
    vector_u32 shown; /* those that the filter lets through */
    struct list list;
    struct input filter;
    int label_width, detail_width;
    bool allows_several, is_filtering, has_tick, has_figures;
};

static void draw_item(struct menu *menu, struct canvas *canvas, size_t row) {
    const struct menu_item *item = &menu->items.items[menu->shown.items[row]];
    enum role ground = list_ground(&menu->list, row);
    struct box line = list_draw_row(&menu->list, canvas, row), tick = box_take_left(&line, 2);
    box_take_right(&line, 1);
    if (item->is_ticked)
        canvas_put(canvas, &tick, style_on(ROLE_GOOD, ground), canvas_glyph(canvas, GLYPH_TICK));
    int room = MAX(line.width - menu->label_width - 2, MIN(menu->detail_width, line.width / 3));
    struct box detail = box_take_right(&line, room);
    (menu->has_figures ? canvas_put_right : canvas_put)(canvas, &detail,
                                                        style_on(ROLE_FAINT, ground), item->detail);
    canvas_put(canvas, &line, style_on(ROLE_TEXT, ground), item->label);
}

static void draw(struct dialog *dialog, struct canvas *canvas, struct box body, struct box footer) {
    struct menu *menu = (struct menu *)dialog;
    int width = MAX(menu->label_width + menu->detail_width, text_width(menu->title)) + TRIM_WIDTH;
    struct box place = box_centred(box_inset(body, 1, 1), MAX(width, LEAST_WIDTH),
                                   (int)MIN(menu->items.count, 1000) + 2);
    canvas_frame(canvas, place, menu->title);
    list_place(&menu->list, box_inset(place, 1, 1), menu->shown.count);
    for (size_t row = menu->list.top; row < list_end(&menu->list); row++)
        draw_item(menu, canvas, row);
    box_take_left(&footer, 1);
    if (menu->is_filtering) {
        canvas_put(canvas, &footer, ROLE_KEY, "/");
        input_draw(&menu->filter, canvas, footer, ROLE_TEXT);
        return;
    }
    keys_draw_hint(canvas, &footer, "Enter", "choose");
    if (menu->allows_several)
        keys_draw_hint(canvas, &footer, "Space", "add or remove");
    keys_draw_hint(canvas, &footer, "/", "filter");
    keys_draw_hint(canvas, &footer, "Esc", "close");
}

static void apply_filter(struct menu *menu) {
    menu->shown.count = menu->list.cursor = 0;
    for (uint32_t i = 0; i < menu->items.count; i++)
        if (strcasestr(menu->items.items[i].label, menu->filter.text))
            vector_push(&menu->shown, i);
}

static void choose(struct menu *menu, struct browser *browser, bool is_added) {
    if (menu->list.cursor >= menu->shown.count)
        return;
    struct menu_item *item = &menu->items.items[menu->shown.items[menu->list.cursor]];
    menu_choice *callback = menu->choose;
    void *target = menu->target;
    int64_t value = item->value;
    is_added &= !item->stands_alone;
    item->is_ticked = !item->is_ticked;
    if (!is_added)
        dialog_open(browser, NULL);
    callback(target, value, is_added);
}

static void handle(struct dialog *dialog, struct browser *browser, struct event event) {
    struct menu *menu = (struct menu *)dialog;
    if (event.kind == EVENT_CLICK && !list_click(&menu->list, event.x, event.y))
        dialog_open(browser, NULL);
    else if (event.kind == EVENT_CLICK || event.key == PRESS_ENTER)
        choose(menu, browser, false);
    else if (menu->is_filtering && input_press(&menu->filter, event.key))
        apply_filter(menu);
    else if (event.key == PRESS_ESCAPE || event.key == 'q')
        dialog_open(browser, NULL);
    else if (event.key == ' ')
        choose(menu, browser, menu->allows_several);
    else if (event.key == '/')
        menu->is_filtering = true;
    else
        list_move(&menu->list, keys_movement(event.key));
}

static void release(struct dialog *dialog) {
    struct menu *menu = (struct menu *)dialog;
    arena_free(&menu->texts);
    vector_free(&menu->items);
    vector_free(&menu->shown);
}

static const char *keep_text(struct menu *menu, const char *text) {
    return text ? arena_text(&menu->texts, text, strlen(text)) : "";
}

struct menu *menu_open(struct browser *browser, const char *title, menu_choice *callback,
                       void *target) {
    struct menu *menu = memory_zeroed(1, sizeof *menu);
    *menu = (struct menu){{draw, handle, release}, .choose = callback, .target = target};
    menu->title = keep_text(menu, title);
    dialog_open(browser, &menu->dialog);
    return menu;
}

void menu_add(struct menu *menu, struct menu_item item) {
    item.label = keep_text(menu, item.label);
    item.detail = keep_text(menu, item.detail);
    menu->label_width = MAX(menu->label_width, text_width(item.label));
    menu->detail_width = MAX(menu->detail_width, text_width(item.detail));
    if (item.is_ticked && !menu->has_tick)
        menu->list.cursor = menu->items.count;
    menu->has_figures |= isdigit((uint8_t)item.detail[*item.detail == '-']) != 0;
    menu->has_tick |= item.is_ticked;
    vector_push(&menu->shown, (uint32_t)menu->items.count);
    vector_push(&menu->items, item);
}

void menu_allow_several(struct menu *menu) {
    menu->allows_several = true;
}

void menu_start_at_top(struct menu *menu) {
    menu->list.cursor = 0;
}
