/* One line of text that is being typed, with the editing keys of a shell. Zeroed is empty. */
#pragma once

#include <stddef.h>

#include "ui/toolkit/canvas.h"

enum {
    INPUT_LIMIT_BYTES = 4096
};

struct input {
    char text[INPUT_LIMIT_BYTES];
    size_t caret; /* in bytes */
};

void input_set(struct input *input, const char *text);
/* Returns false for a key that does not edit, such as Enter, Esc, Tab, Up or Down. */
bool input_press(struct input *input, int key);
/* Fills the line, scrolls to the caret, and shows the terminal's cursor there. */
void input_draw(const struct input *input, struct canvas *canvas, struct box line, style look);
