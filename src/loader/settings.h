/* The user's defaults, from settings.json in the config folder. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct settings {
    char *path;
    char *theme; /* NULL when it is not set */
    vector_text symbol_paths;
    bool is_ascii, ignores_mouse;
};

/* No file is no error. A mistake names the file and the key. Free the settings either way. */
bool settings_read(struct settings *settings, struct error *error);
void settings_free(struct settings *settings);
