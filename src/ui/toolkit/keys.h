/* Keys, and the tables that give them a meaning. The same rows make the hints at the foot of the
 * screen, the help and the manual. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "ui/toolkit/canvas.h"

/* A key is a Unicode character, a control character such as PRESS_CONTROL('u'), or one of these. */
enum {
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 27,
    PRESS_BACKSPACE = 127,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_HOME,
    PRESS_END,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_BACK_TAB,
    PRESS_DELETE,
};
#define PRESS_CONTROL(letter) ((letter)&0x1f)

struct action {
    /* Separated by spaces: a character, "^U", or Enter Esc Tab S-Tab Space Backspace Delete Up
     * Down Left Right Home End PgUp PgDn. */
    const char *keys;
    const char *help;
    const char *hint; /* a word for the foot of the screen, or NULL */
    /* `which` is the index in `keys` of the key that was pressed, so that "n N" can be one row. */
    void (*run)(void *target, int which);
    bool (*applies)(const void *target); /* NULL when it always does */
    const char *label;                   /* shown in place of a long list of keys; may be NULL */
};

struct action_table {
    const char *title;
    const struct action *rows;
    size_t count;
};

static inline const char *actions_label(const struct action *action) {
    return action->label ? action->label : action->keys;
}

/* Runs the first row that has the key and applies. Returns false when there is none. */
bool actions_run(const struct action_table *table, void *target, int key);
/* Draws the hints that apply and fit, and cuts what it used off `line`. */
void actions_draw_hints(const struct action_table *table, const void *target, struct canvas *canvas,
                        struct box *line);
/* Whether a row that applies has the first of the action's keys. */
bool actions_shadow(const struct action_table *table, const void *target,
                    const struct action *action);
/* One hint, if it fits. */
void keys_draw_hint(struct canvas *canvas, struct box *line, const char *keys, const char *word);

/* In the order of the rows of `movement_keys`. */
enum movement {
    MOVE_UP,
    MOVE_DOWN,
    MOVE_LEFT,
    MOVE_RIGHT,
    MOVE_PAGE_UP,
    MOVE_PAGE_DOWN,
    MOVE_FIRST,
    MOVE_LAST,
    MOVE_NONE,
};

/* Its rows have no `run`. It includes hjkl, g and G: offer a key to a text field first. */
extern const struct action_table movement_keys;
enum movement keys_movement(int key);
/* By how many rows a movement scrolls a text of `rows`, of which a `page` is on show. */
int keys_scroll(enum movement movement, int page, int rows);
