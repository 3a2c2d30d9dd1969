/* Where stacktop's own files are. The caller frees each result. */
#pragma once

/* `name` in stacktop's folder under XDG_CONFIG_HOME, XDG_DATA_HOME or XDG_STATE_HOME. */
char *paths_config(const char *name);
char *paths_data(const char *name);
char *paths_state(const char *name);

/* The running program. */
char *paths_program(void);
/* `name` beside the program in a build tree, else in `installed_folder`, which is relative to the
 * program's folder so that an installation can move. NULL when it is in neither. */
char *paths_shipped(const char *installed_folder, const char *name);
