/* The terminal: set up for the interface, and put back at the end, on Ctrl-Z and on a crash. There
 * is one at a time, used by one thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "ui/toolkit/canvas.h"

struct terminal;

enum event_kind {
    EVENT_NONE, /* the time ran out, a descriptor is ready or the window changed: draw again */
    EVENT_KEY,
    EVENT_CLICK,
    EVENT_WHEEL, /* `key` is PRESS_UP or PRESS_DOWN */
    EVENT_QUIT,  /* Ctrl-C, SIGTERM or a hang-up */
};

struct event {
    enum event_kind kind;
    int key, x, y;
};

struct terminal_options {
    bool is_ascii, ignores_mouse;
};

/* Whether standard output is a terminal, and there are keys to read. */
bool terminal_is_present(void);
/* Keys come from the controlling terminal when standard input is something else. */
struct terminal *terminal_open(const struct theme *theme, struct terminal_options options,
                               struct error *error);
void terminal_close(struct terminal *terminal);
struct canvas *terminal_canvas(struct terminal *terminal);

/* Clears the canvas and gives its size. In a window that is too small it draws a message instead,
 * and returns false. Either way terminal_show() sends the frame. */
bool terminal_begin(struct terminal *terminal, struct box *screen);
void terminal_show(struct terminal *terminal);

/* Sleeps until there is an event, one of `fds` can be read, or the time is up (-1: never). */
struct event terminal_wait(struct terminal *terminal, const int *fds, size_t fd_count,
                           int timeout_ms);
/* How long to leave between frames that no key asked for, so that a slow link keeps up. */
int terminal_pace_ms(const struct terminal *terminal);
/* Times how long what was written takes to be shown, for the pace. SSH buffers so much that writes
 * alone do not tell. A terminal that does not answer is not asked again. */
void terminal_probe(struct terminal *terminal);
/* Asks the terminal to put text on the clipboard of the machine that shows it. */
void terminal_copy(struct terminal *terminal, const char *text);
