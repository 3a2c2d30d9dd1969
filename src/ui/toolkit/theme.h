/* Themes: how each role looks, read from JSON. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"
#include "ui/toolkit/style.h"

enum {
    COLOUR_DEFAULT = -1, /* the terminal's own */
    COLOUR_UNSET = -2,   /* that of what lies beneath */
    MOST_SHADES = 16,
};

enum look_attribute {
    LOOK_BOLD = 1,
    LOOK_DIM = 2,
    LOOK_UNDERLINE = 4,
    LOOK_REVERSE = 8,
};

struct look {
    int16_t foreground, background; /* xterm's 256 colours */
    uint8_t attributes;
};

struct shades {
    struct look looks[MOST_SHADES];
    int count; /* at least 1 */
};

enum colour_depth {
    DEPTH_256,
    DEPTH_8,
    DEPTH_NONE,
    DEPTH_COUNT,
};

struct theme {
    char name[64];
    bool is_plain; /* looks everywhere as it does on a terminal with no colours */
    struct shades roles[DEPTH_COUNT][ROLE_COUNT];
};

/* `name` is one of the user's themes, a built-in one, or a path. An error names the file and the
 * key. The caller frees the result with free(). */
struct theme *theme_load(const char *name, struct error *error);
/* The built-in themes, then the user's. */
void theme_list(vector_text *names);
/* The red, green and blue of one of the 256 colours, as 0xrrggbb. */
int theme_colour_rgb(int colour);
