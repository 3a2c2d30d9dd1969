#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

bool file_read_all(const char *path, size_t limit, struct buffer *out, struct error *error) {
    enum {
        STEP_BYTES = 64 << 10
    };
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(error, "%s", path);
    size_t start = out->size;
    ssize_t count;
    do {
        count = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, STEP_BYTES), STEP_BYTES));
        out->size += (size_t)MAX(count, 0);
    } while (count > 0 && out->size - start <= limit);
    int cause = count > 0 ? EFBIG : errno;
    close(fd);
    errno = cause;
    if (count > 0)
        return error_set(error, "%s is larger than the limit of %zu bytes", path, limit);
    return count == 0 || error_from_errno(error, "%s", path);
}

ssize_t file_read_at(int fd, void *bytes, size_t size, uint64_t offset) {
    size_t done = 0;
    while (done < size) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return -1;
        if (count == 0)
            break;
        done += (size_t)count;
    }
    return (ssize_t)done;
}

bool file_read_start(int fd, size_t size, struct buffer *out, struct error *error) {
    out->size = 0;
    ssize_t count = file_read_at(fd, buffer_reserve(out, size), size, 0);
    out->size = (size_t)MAX(count, 0);
    return count >= 0 || error_from_errno(error, "cannot read it");
}

bool file_write_all(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool file_make_folders(const char *path, struct error *error) {
    char *prefix = memory_format("%s/", path);
    bool made = true;
    for (char *slash = prefix; made && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(prefix, 0700) != 0 && errno != EEXIST)
            made = error_from_errno(error, "cannot make the folder %s", prefix);
        *slash = '/';
    }
    free(prefix);
    return made;
}

int file_open_scratch(struct error *error) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char *path = memory_format("%s/stacktop-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        error_from_errno(error, "cannot make a temporary file in %s", folder);
    else
        unlink(path);
    free(path);
    return fd;
}

struct descriptor_link {
    char path[32];
};

static struct descriptor_link link_to(int fd) {
    struct descriptor_link link;
    snprintf(link.path, sizeof link.path, "/proc/self/fd/%d", fd);
    return link;
}

/* The file has no name until it is whole, so that nothing stays behind a program that is killed.
 * NFS cannot do that, and naming the file takes /proc, which a chroot may lack. */
static FILE *open_beside(struct file_draft *draft, const struct stat *replaced) {
    int folder_length = (int)(text_base_name(draft->path) - draft->path);
    char *folder = memory_format("%.*s.", folder_length, draft->path);
    draft->temporary_path =
        memory_format("%sstacktop-%x-%" PRIx64, folder, gettid(), clock_now_ns());
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    free(folder);
    if (fd >= 0 && access(link_to(fd).path, F_OK) != 0) {
        close(fd);
        fd = -1;
    }
    if (fd < 0) {
        fd = open(draft->temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
        draft->is_named = fd >= 0;
    }
    if (fd < 0)
        return NULL;
    if (replaced)
        fchmod(fd, replaced->st_mode & 0777);
    return memory_check(fdopen(fd, "w"));
}

bool file_draft_open(struct file_draft *draft, const char *path, struct error *error) {
    *draft = (struct file_draft){0};
    if (strcmp(path, "-") == 0) {
        *draft = (struct file_draft){.stream = stdout, .path = memory_text("standard output")};
        return true;
    }
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool is_special = exists && !S_ISREG(status.st_mode);
    /* A link keeps pointing at its file. */
    char *target = exists && !is_special ? realpath(path, NULL) : NULL;
    draft->path = target ? target : memory_text(path);
    draft->stream = is_special ? fopen(path, "we") : open_beside(draft, exists ? &status : NULL);
    if (draft->stream)
        return true;
    error_from_errno(error, "cannot write %s", path);
    file_draft_discard(draft);
    return false;
}

static bool put_in_place(struct file_draft *draft) {
    struct descriptor_link link = link_to(fileno(draft->stream));
    if (!draft->is_named &&
        linkat(AT_FDCWD, link.path, AT_FDCWD, draft->temporary_path, AT_SYMLINK_FOLLOW) != 0)
        return false;
    /* A network file system may report a full disk only here. */
    bool is_placed = fclose(draft->stream) == 0 && rename(draft->temporary_path, draft->path) == 0;
    draft->stream = NULL;
    draft->is_named = !is_placed;
    return is_placed;
}

bool file_draft_commit(struct file_draft *draft, struct error *error) {
    bool is_written = fflush(draft->stream) == 0 && !ferror(draft->stream) &&
                      (!draft->temporary_path || put_in_place(draft));
    if (!is_written)
        error_from_errno(error, "cannot write %s", draft->path);
    file_draft_discard(draft);
    return is_written;
}

void file_draft_discard(struct file_draft *draft) {
    if (draft->stream && draft->stream != stdout)
        fclose(draft->stream);
    if (draft->is_named)
        unlink(draft->temporary_path);
    free(draft->temporary_path);
    free(draft->path);
    *draft = (struct file_draft){0};
}

bool file_replace(const char *path, const void *bytes, size_t size, struct error *error) {
    struct file_draft draft;
    if (!file_draft_open(&draft, path, error))
        return false;
    if (size)
        fwrite(bytes, 1, size, draft.stream);
    return file_draft_commit(&draft, error);
}

bool file_is_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool file_is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}
