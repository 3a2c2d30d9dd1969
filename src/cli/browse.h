/* Opening files in the interface, for `stacktop FILE` and `stacktop diff`. */
#pragma once

#include "cli/reading.h"

/* --theme. The target is a `const char *`. */
extern const struct option_table browse_screen_options;

/* Whether there is a terminal to browse in. */
bool browse_is_possible(void);
/* `before_path` is NULL, or makes it a difference. `theme` may be NULL. */
enum exit_status browse_files(struct reading *reading, const char *path, const char *before_path,
                              const char *theme);
