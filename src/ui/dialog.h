/* What lies over a view and takes the keys: a prompt, a menu or a page of text. There is one at a
 * time, and it has closed by the time that its callback runs, so that may open another. */
#pragma once

#include "base/error.h"
#include "ui/toolkit/terminal.h"

struct browser;

/* The first member of each kind's own struct. */
struct dialog {
    /* `footer` is the last row, which it fills with its keys or its prompt. */
    void (*draw)(struct dialog *dialog, struct canvas *canvas, struct box body, struct box footer);
    void (*handle)(struct dialog *dialog, struct browser *browser, struct event event);
    void (*release)(struct dialog *dialog); /* what it holds; may be NULL */
};

/* Takes over the dialog. NULL only closes the one that is open. */
void dialog_open(struct browser *browser, struct dialog *dialog);

/* A message over the last rows of `body`; nothing when it is empty. */
void dialog_draw_message(struct canvas *canvas, struct box body, enum role role, const char *text);

struct prompt {
    /* Up to the first NULL. With several, Tab goes round them, and `label` below says which. */
    const char *labels[5];
    bool is_path; /* Tab completes it, and ~ is the home folder */
    /* On failure the prompt stays, with the error. */
    bool (*accept)(void *target, int label, const char *text, struct error *error);
    /* May be NULL. Hears each change, and an empty text on Esc. */
    void (*preview)(void *target, const char *text);
};

/* The prompt must outlive the dialog. */
void prompt_open(struct browser *browser, const struct prompt *prompt, void *target,
                 const char *text);

struct menu;

struct menu_item {
    const char *label, *detail; /* both are copied; the detail may be NULL */
    int64_t value;
    bool is_ticked;
    bool stands_alone; /* Space chooses it as Enter does */
};

/* `is_added` says that Space chose it, to go with those that are ticked. */
typedef void menu_choice(void *target, int64_t value, bool is_added);

/* Add the items next. The cursor starts on the first ticked one. */
struct menu *menu_open(struct browser *browser, const char *title, menu_choice *callback,
                       void *target);
void menu_add(struct menu *menu, struct menu_item item);
/* Lets Space tick and untick items, with the menu left open. */
void menu_allow_several(struct menu *menu);
void menu_start_at_top(struct menu *menu);

/* Both texts are copied. A line with a tab in it is a key and its meaning, and one that ends in a
 * tab is a heading. */
void page_open(struct browser *browser, const char *title, const char *text);
