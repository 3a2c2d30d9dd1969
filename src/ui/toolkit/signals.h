/* Signals while the interface has the terminal. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Call before curses changes the terminal's modes, which a crash then puts back. Returns a
 * descriptor from which each signal that needs an answer can be read as a byte, or -1. */
int signals_catch(int terminal_fd, struct error *error);
/* What a crash writes, to leave the interface's screen. */
void signals_set_farewell(const char *sequence);
/* Stops the process as Ctrl-Z does, and returns when it is continued. */
void signals_suspend(void);
void signals_release(void);
