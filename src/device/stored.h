/* Traces and profiles that a phone already holds. */
#pragma once

#include "device/device.h"

struct stored_file {
    char *path;
    int64_t size_bytes, modified_unix_seconds;
};

typedef VECTOR(struct stored_file) stored_files;

/* Appends System Tracing's files, Perfetto's and gmon.out, the newest first; none off adb. */
bool stored_list(struct device *device, stored_files *files, struct error *error);
/* Appends the plain files that are directly in a folder. */
bool stored_list_folder(struct device *device, const char *folder, stored_files *files,
                        struct error *error);
void stored_files_free(stored_files *files);

/* The path in the line that System Tracing logs when it saves a trace; NULL for any other text. */
const char *stored_path_in_log_line(const char *line);

/* Copies a file into a folder, and returns the copy's path for the caller to free. The copy has the
 * file's own name unless another content has that already: nothing is replaced. */
char *stored_fetch(struct device *device, const char *remote_path, const char *folder,
                   struct error *error);
