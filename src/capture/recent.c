#include "capture/recent.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/pool.h"
#include "base/text.h"
#include "capture/options.h"

enum {
    MOST_REMEMBERED = 50,
    LONGEST_LABEL = 48,
};

/* A label that needs no quotes in a shell. */
static char *label_target(const struct capture_options *options) {
    const char *name = options->command.count ? options->command.items[0]
                       : options->app         ? options->app
                                              : options->name;
    char *label = name           ? memory_format("%.*s", LONGEST_LABEL, text_base_name(name))
                  : options->pid ? memory_format("pid-%" PRId64, options->pid)
                                 : memory_text("all");
    for (unsigned char *next = (unsigned char *)label; *next; next++)
        if (!(isascii(*next) && isalnum(*next)) && ((char *)next == label || !strchr(".-", *next)))
            *next = '_';
    return label;
}

static char *create_numbered(const char *stem, const char *extension, struct error *error) {
    for (int number = 1;; number++) {
        char *path = number == 1 ? memory_format("%s.%s", stem, extension)
                                 : memory_format("%s-%d.%s", stem, number, extension);
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            close(fd);
            return path;
        }
        bool is_taken = errno == EEXIST;
        error_from_errno(error, "cannot write %s", path);
        free(path);
        if (!is_taken)
            return NULL;
    }
}

char *recent_create_file(const struct capture_options *options, struct error *error) {
    char *folder = paths_data(""), *label = label_target(options);
    char stamp[32];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &(struct tm){0}));
    char *stem = memory_format("%s%s-%s", folder, label, stamp);
    char *path = file_make_folders(folder, error)
                     ? create_numbered(stem, options->gprof ? "gmon.out" : "pftrace", error)
                     : NULL;
    free(stem);
    free(label);
    free(folder);
    return path;
}

/* The list is a folder of symbolic links, which recorders can add to at the same time. */
static char *link_path(const char *capture_path) {
    char name[32];
    snprintf(name, sizeof name, "recent/%016" PRIx64,
             pool_hash_bytes(capture_path, strlen(capture_path)));
    return paths_state(name);
}

static int compare_newest_first(const void *left, const void *right) {
    const struct recent_capture *a = left, *b = right;
    return COMPARE(b->modified_unix_ns, a->modified_unix_ns);
}

recent_captures recent_list(void) {
    recent_captures captures = {0};
    char *name = paths_state("recent");
    DIR *folder = opendir(name);
    free(name);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char path[PATH_MAX] = "";
        struct stat status;
        if (readlinkat(dirfd(folder), entry->d_name, path, sizeof path - 1) < 0)
            continue;
        if (stat(path, &status) != 0) {
            unlinkat(dirfd(folder), entry->d_name, 0);
            continue;
        }
        int64_t modified_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
        vector_push(&captures, (struct recent_capture){memory_text(path), modified_ns,
                                                       status.st_size, capture_condition(path)});
    }
    if (folder)
        closedir(folder);
    vector_sort(&captures, compare_newest_first);
    return captures;
}

static void forget_oldest(void) {
    recent_captures captures = recent_list();
    for (size_t i = MOST_REMEMBERED; i < captures.count; i++) {
        char *link = link_path(captures.items[i].path);
        if (captures.items[i].condition == CAPTURE_FINISHED)
            unlink(link);
        free(link);
    }
    recent_free(&captures);
}

void recent_remember(const char *path) {
    char *folder = paths_state("recent"), *real = realpath(path, NULL);
    char *link = real ? link_path(real) : NULL;
    if (link && file_make_folders(folder, NULL) && symlink(real, link) == 0)
        forget_oldest();
    free(link);
    free(real);
    free(folder);
}

void recent_free(recent_captures *captures) {
    vector_each (capture, captures)
        free(capture->path);
    vector_free(captures);
}
