/* What curses reads, turned into events. For terminal.c, once curses has started. */
#pragma once

#include "ui/toolkit/terminal.h"

void keyboard_start(void);
/* Returns whether the terminal has one. */
bool keyboard_start_mouse(void);
/* Returns false when there was nothing to read. Sets the flag when the terminal answered a question
 * about its status, and else may leave it. */
bool keyboard_read(struct event *event, bool *is_status_report);
