#include "ui/toolkit/keys.h"

#include <string.h>

#include "base/text.h"

static const struct {
    const char *name;
    int key;
} named_keys[] = {
    {"Enter", PRESS_ENTER},    {"Esc", PRESS_ESCAPE},   {"Tab", PRESS_TAB},
    {"S-Tab", PRESS_BACK_TAB}, {"Space", ' '},          {"Backspace", PRESS_BACKSPACE},
    {"Delete", PRESS_DELETE},  {"Up", PRESS_UP},        {"Down", PRESS_DOWN},
    {"Left", PRESS_LEFT},      {"Right", PRESS_RIGHT},  {"Home", PRESS_HOME},
    {"End", PRESS_END},        {"PgUp", PRESS_PAGE_UP}, {"PgDn", PRESS_PAGE_DOWN},
};

static const struct action movement_rows[] = {
    [MOVE_UP] = {"k Up", "up; in the flame graph, to the caller"},
    [MOVE_DOWN] = {"j Down", "down; in the flame graph, to the widest callee"},
    [MOVE_LEFT] = {"h Left", "left; in a tree, close the row"},
    [MOVE_RIGHT] = {"l Right", "right; in a tree, open the row"},
    [MOVE_PAGE_UP] = {"PgUp ^B", "a page up"},
    [MOVE_PAGE_DOWN] = {"PgDn ^F", "a page down"},
    [MOVE_FIRST] = {"g Home", "to the top"},
    [MOVE_LAST] = {"G End", "to the bottom"},
};

const struct action_table movement_keys = {"Moving", movement_rows, COUNT_OF(movement_rows)};

static int key_of_word(const char *word, size_t length) {
    if (length == 1)
        return *word;
    if (*word == '^')
        return PRESS_CONTROL(word[1]);
    for (size_t i = 0; i < COUNT_OF(named_keys); i++)
        if (strlen(named_keys[i].name) == length && strncmp(named_keys[i].name, word, length) == 0)
            return named_keys[i].key;
    return -1;
}

/* -1 when it is not among them. */
static int find_key(const char *keys, int key) {
    for (int which = 0; *keys; which++) {
        size_t length = strcspn(keys, " ");
        if (key_of_word(keys, length) == key)
            return which;
        keys += length + (keys[length] == ' ');
    }
    return -1;
}

static const struct action *find_action(const struct action_table *table, const void *target,
                                        int key) {
    for (size_t i = 0; i < table->count; i++) {
        const struct action *action = &table->rows[i];
        if (find_key(action->keys, key) >= 0 && (!action->applies || action->applies(target)))
            return action;
    }
    return NULL;
}

bool actions_run(const struct action_table *table, void *target, int key) {
    const struct action *action = find_action(table, target, key);
    if (action)
        action->run(target, find_key(action->keys, key));
    return action;
}

bool actions_shadow(const struct action_table *table, const void *target,
                    const struct action *action) {
    return find_action(table, target, key_of_word(action->keys, strcspn(action->keys, " ")));
}

void keys_draw_hint(struct canvas *canvas, struct box *line, const char *keys, const char *word) {
    if (text_width(keys) + text_width(word) + 1 > line->width)
        return;
    canvas_put(canvas, line, ROLE_KEY, keys);
    canvas_format(canvas, line, ROLE_FAINT, " %s", word);
    box_take_left(line, 2);
}

void actions_draw_hints(const struct action_table *table, const void *target, struct canvas *canvas,
                        struct box *line) {
    for (size_t i = 0; i < table->count; i++) {
        const struct action *action = &table->rows[i];
        if (action->hint && (!action->applies || action->applies(target)))
            keys_draw_hint(canvas, line, actions_label(action), action->hint);
    }
}

enum movement keys_movement(int key) {
    enum movement movement = 0;
    while (movement < MOVE_NONE && find_key(movement_rows[movement].keys, key) < 0)
        movement++;
    return movement;
}

int keys_scroll(enum movement movement, int page, int rows) {
    const int steps[MOVE_NONE + 1] = {
        [MOVE_UP] = -1,          [MOVE_DOWN] = 1,      [MOVE_PAGE_UP] = -page,
        [MOVE_PAGE_DOWN] = page, [MOVE_FIRST] = -rows, [MOVE_LAST] = rows,
    };
    return steps[movement];
}
