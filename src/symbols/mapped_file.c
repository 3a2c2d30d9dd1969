/* The file behind a mapping of a running process, which need not be the one at its path here. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "symbols/binaries.h"
#include "symbols/image.h"

static int open_if_inode(const char *path, uint64_t inode, struct error *error) {
    struct stat status;
    int fd = image_open_file(path, &status, error);
    if (fd < 0 || !inode || status.st_ino == inode)
        return fd;
    close(fd);
    error_set(error, "%s is not the file that the process loaded", path);
    return -1;
}

/* The kernel adds " (deleted)" to the link of a file that was removed or replaced. */
static bool links_to(const char *link, const char *path) {
    char target[PATH_MAX] = {0};
    return readlink(link, target, sizeof target - 1) > 0 && strcmp(target, path) == 0;
}

int binaries_open_mapped(const struct mapped_file *file, struct error *error) {
    char mapping[96], program[48], rooted[PATH_MAX + 48];
    snprintf(mapping, sizeof mapping, "/proc/%" PRId64 "/map_files/%" PRIx64 "-%" PRIx64, file->pid,
             file->start, file->end);
    snprintf(program, sizeof program, "/proc/%" PRId64 "/exe", file->pid);
    snprintf(rooted, sizeof rooted, "/proc/%" PRId64 "/root%s", file->pid, file->path);
    /* Overlayfs can show the kernel another inode than it shows stat, so a link counts for more. */
    uint64_t inode = links_to(mapping, file->path) ? 0 : file->inode;
    /* This takes privilege, but reaches even a deleted file. */
    int fd = open_if_inode(mapping, inode, NULL);
    if (fd < 0)
        fd = open_if_inode(rooted, inode, error);
    if (fd < 0 && file->inode)
        fd = open_if_inode(program, file->inode, NULL);
    /* The process may have ended. */
    if (fd < 0 && file->inode)
        fd = open_if_inode(file->path, file->inode, error);
    return fd;
}
