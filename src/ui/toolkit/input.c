#include "ui/toolkit/input.h"

#include <stdio.h>
#include <string.h>
#include <unistr.h>

#include "base/text.h"
#include "ui/toolkit/keys.h"

void input_set(struct input *input, const char *text) {
    snprintf(input->text, sizeof input->text, "%s", text);
    input->caret = strlen(input->text);
}

static size_t previous_character(const struct input *input) {
    size_t at = input->caret;
    while (at > 0 && (input->text[--at] & 0xc0) == 0x80)
        continue;
    return at;
}

static size_t next_character(const struct input *input) {
    const char *next = input->text + input->caret;
    if (*next)
        text_next_printable(&next);
    return (size_t)(next - input->text);
}

static size_t previous_word(const struct input *input) {
    size_t at = input->caret;
    while (at > 0 && strchr(" /", input->text[at - 1]))
        at--;
    while (at > 0 && !strchr(" /", input->text[at - 1]))
        at--;
    return at;
}

static void erase(struct input *input, size_t from, size_t to) {
    memmove(input->text + from, input->text + to, strlen(input->text + to) + 1);
    input->caret = from;
}

static void insert(struct input *input, int character) {
    uint8_t bytes[4];
    int size = u8_uctomb(bytes, (ucs4_t)character, sizeof bytes);
    if (size <= 0 || strlen(input->text) + (size_t)size >= sizeof input->text)
        return;
    char *at = input->text + input->caret;
    memmove(at + size, at, strlen(at) + 1);
    memcpy(at, bytes, (size_t)size);
    input->caret += (size_t)size;
}

bool input_press(struct input *input, int key) {
    if (key == PRESS_LEFT || key == PRESS_CONTROL('b'))
        input->caret = previous_character(input);
    else if (key == PRESS_RIGHT || key == PRESS_CONTROL('f'))
        input->caret = next_character(input);
    else if (key == PRESS_HOME || key == PRESS_CONTROL('a'))
        input->caret = 0;
    else if (key == PRESS_END || key == PRESS_CONTROL('e'))
        input->caret = strlen(input->text);
    else if (key == PRESS_BACKSPACE)
        erase(input, previous_character(input), input->caret);
    else if (key == PRESS_DELETE || key == PRESS_CONTROL('d'))
        erase(input, input->caret, next_character(input));
    else if (key == PRESS_CONTROL('w'))
        erase(input, previous_word(input), input->caret);
    else if (key == PRESS_CONTROL('u'))
        erase(input, 0, input->caret);
    else if (key == PRESS_CONTROL('k'))
        input->text[input->caret] = '\0';
    else if (key >= ' ' && key < PRESS_UP)
        insert(input, key);
    else
        return false;
    return true;
}

void input_draw(const struct input *input, struct canvas *canvas, struct box line, style look) {
    const char *first = input->text, *caret = input->text + input->caret;
    int before = text_width(first) - text_width(caret);
    while (before >= line.width && first < caret)
        before -= text_character_width(text_next_printable(&first));
    canvas_fill(canvas, box_row(line, 0), look);
    canvas_place_caret(canvas, line.x + before, line.y);
    canvas_put(canvas, &line, look, first);
}
