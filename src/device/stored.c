#include "device/stored.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "device/adb/adb.h"

#define TRACEUR_FOLDER "/data/local/traces"

enum {
    MOST_LOGGED_TRACES = 50
};

static bool is_plain_name(const char *name) {
    return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Takes over `path`. */
static void add_file(stored_files *files, char *path, const struct adb_file *file) {
    if (S_ISREG(file->mode))
        vector_push(files,
                    (struct stored_file){path, file->size_bytes, file->modified_unix_seconds});
    else
        free(path);
}

struct listing {
    const char *folder;
    stored_files *files;
};

static void add_entry(void *context, const struct adb_file *file) {
    const struct listing *listing = context;
    const char *slash = text_ends_with(listing->folder, "/") ? "" : "/";
    /* System Tracing hides a trace behind a dot until it is whole. */
    if (is_plain_name(file->name) && *file->name != '.')
        add_file(listing->files, memory_format("%s%s%s", listing->folder, slash, file->name), file);
}

bool stored_list_folder(struct device *device, const char *folder, stored_files *files,
                        struct error *error) {
    return !device_is_adb(device) ||
           adb_sync_list(device, folder, add_entry, &(struct listing){folder, files}, error);
}

static bool add_if_present(struct device *device, const char *path, stored_files *files,
                           struct error *error) {
    vector_each (known, files)
        if (strcmp(known->path, path) == 0)
            return true;
    struct adb_file file;
    if (!adb_sync_stat(device, path, &file, error))
        return false;
    add_file(files, memory_text(path), &file);
    return true;
}

const char *stored_path_in_log_line(const char *line) {
    static const char words[] = "Saving perfetto trace to ";
    const char *found = *line == '/' ? NULL : strstr(line, words);
    return found ? found + strlen(words) : NULL;
}

/* Some phones let the shell read these files but not list their folder. Any app can write to the
 * log, so a path elsewhere is not believed. */
static bool add_logged(struct device *device, stored_files *files, struct error *error) {
    struct device_command command = {DEVICE_WORDS("logcat", "-d", "-s", "Traceur")};
    char *log = device_ask(device, &command, NULL), *rest = log;
    bool is_reached = true;
    size_t count = 0;
    for (char *line; is_reached && count < MOST_LOGGED_TRACES && (line = strsep(&rest, "\r\n"));) {
        const char *path = stored_path_in_log_line(line);
        if (path && text_starts_with(path, TRACEUR_FOLDER "/") && strlen(path) < NAME_MAX &&
            is_plain_name(path + strlen(TRACEUR_FOLDER "/"))) {
            is_reached = add_if_present(device, path, files, error);
            count++;
        }
    }
    free(log);
    return is_reached;
}

static int compare_newest_first(const void *first, const void *second) {
    const struct stored_file *a = first, *b = second;
    int order = COMPARE(b->modified_unix_seconds, a->modified_unix_seconds);
    return order ? order : strcmp(a->path, b->path);
}

bool stored_list(struct device *device, stored_files *files, struct error *error) {
    if (!device_is_adb(device))
        return true;
    bool is_listed = stored_list_folder(device, TRACEUR_FOLDER, files, error) &&
                     stored_list_folder(device, "/data/misc/perfetto-traces", files, error) &&
                     add_if_present(device, "/sdcard/gmon.out", files, error) &&
                     add_logged(device, files, error);
    vector_sort(files, compare_newest_first);
    return is_listed;
}

void stored_files_free(stored_files *files) {
    vector_each (file, files)
        free(file->path);
    vector_free(files);
}

static bool has_same_content(int fd, const char *path) {
    int other_fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (other_fd < 0)
        return false;
    char ours[32 << 10], theirs[sizeof ours];
    ssize_t count;
    bool is_same;
    uint64_t offset = 0;
    do {
        count = file_read_at(fd, ours, sizeof ours, offset);
        is_same = count >= 0 && file_read_at(other_fd, theirs, sizeof theirs, offset) == count &&
                  memcmp(ours, theirs, (size_t)count) == 0;
        offset += sizeof ours;
    } while (is_same && count);
    close(other_fd);
    return is_same;
}

/* gmon.out, gmon-2.out, gmon-3.out and so on. */
static char *numbered_path(const char *folder, const char *name, int number) {
    const char *slash = text_ends_with(folder, "/") ? "" : "/", *dot = strrchr(name, '.');
    int stem = (int)(dot ? (size_t)(dot - name) : strlen(name));
    return number == 1
               ? memory_format("%s%s%s", folder, slash, name)
               : memory_format("%s%s%.*s-%d%s", folder, slash, stem, name, number, name + stem);
}

static char *settle(int fd, const char *temporary_path, const char *folder, const char *name,
                    struct error *error) {
    for (int number = 1;; number++) {
        char *path = numbered_path(folder, name, number);
        struct stat status;
        bool is_free = lstat(path, &status) != 0;
        if (is_free ? rename(temporary_path, path) == 0 : has_same_content(fd, path))
            return path;
        if (is_free)
            error_from_errno(error, "cannot write %s", path);
        free(path);
        if (is_free)
            return NULL;
    }
}

static bool write_part(void *fd, const void *bytes, size_t size, struct error *error) {
    return file_write_all(*(int *)fd, bytes, size) || error_from_errno(error, "cannot save a copy");
}

char *stored_fetch(struct device *device, const char *remote_path, const char *folder,
                   struct error *error) {
    const char *name = text_base_name(remote_path);
    if (!is_plain_name(name)) {
        error_set(error, "%s on %s does not name a file", remote_path, device->id);
        return NULL;
    }
    if (!file_make_folders(folder, error))
        return NULL;
    char *temporary_path = memory_format("%s/.stacktop-XXXXXX", folder), *path = NULL;
    int fd = mkostemp(temporary_path, O_CLOEXEC);
    if (fd < 0) {
        error_from_errno(error, "cannot write in %s", folder);
    } else {
        if (device_pull(device, remote_path, write_part, &fd, error))
            path = settle(fd, temporary_path, folder, name, error);
        unlink(temporary_path);
        close(fd);
    }
    free(temporary_path);
    return path;
}
