#include "loader/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/binaries.h"

/* Small enough that a key is answered within a frame, or large enough to keep two cores fed. */
enum {
    SHORT_PIECE_BYTES = 1 << 20,
    LONG_PIECE_BYTES = 4 << 20
};

bool follow_open(struct follow *follow, const char *path, const struct load_options *options,
                 struct error *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    *follow = (struct follow){memory_text(path), profile_create(), .fd = -1};
    follow->context = (struct read_context){follow->profile, follow->path, binaries_create(),
                                            options->gmon_rate_hz};
    vector_each (place, &options->symbol_paths)
        if (!binaries_add_path(follow->context.binaries, *place, error))
            return false;
    follow->fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (follow->fd < 0 || fstat(follow->fd, &status) != 0)
        return error_from_errno(error, "cannot open %s", path);
    if (S_ISDIR(status.st_mode))
        return error_set(error, "%s is a folder, not a profile", path);
    if (is_stdin && isatty(follow->fd))
        return error_set(error,
                         "standard input is a terminal: pipe a profile into it, or name a file");
    follow->is_file = S_ISREG(status.st_mode) && lseek(follow->fd, 0, SEEK_CUR) == 0;
    follow->total_bytes = follow->is_file ? (uint64_t)status.st_size : 0;
    follow->reader = reader_open(&follow->context, follow->is_file ? follow->fd : -1);
    if (S_ISFIFO(status.st_mode))
        fcntl(follow->fd, F_SETPIPE_SZ, SHORT_PIECE_BYTES);
    return true;
}

static void close_input(struct follow *follow) {
    reader_close(follow->reader);
    follow->reader = NULL;
    if (follow->fd >= 0)
        close(follow->fd);
    follow->fd = -1;
}

void follow_close(struct follow *follow) {
    if (!follow->profile)
        return;
    close_input(follow);
    binaries_free(follow->context.binaries);
    profile_free(follow->profile);
    free(follow->path);
}

static bool is_being_recorded(int fd) {
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

static enum follow_result outcome(const struct follow *follow, bool succeeded,
                                  enum follow_result result, struct error *error) {
    if (succeeded)
        return result;
    error_prefix(error, "%s", strcmp(follow->path, "-") == 0 ? "standard input" : follow->path);
    return FOLLOW_FAILED;
}

static enum follow_result finish(struct follow *follow, struct error *error) {
    bool succeeded = reader_finish(follow->reader, error);
    edges_free(&follow->profile->stacks.callsite_index);
    follow->is_finished = true;
    follow->is_live = false;
    close_input(follow);
    /* Growing arrays leave holes in the heap, which the queries' large blocks cannot use. */
    memory_trim();
    return outcome(follow, succeeded, FOLLOW_READ, error);
}

static enum follow_result idle(struct follow *follow, struct error *error) {
    const char *format = follow->profile->format;
    follow->is_live = true;
    bool succeeded = reader_idle(follow->reader, error);
    return outcome(follow, succeeded, follow->profile->format == format ? FOLLOW_IDLE : FOLLOW_READ,
                   error);
}

enum follow_result follow_step(struct follow *follow, struct buffer *scratch, bool is_patient,
                               struct error *error) {
    if (follow->is_finished)
        return FOLLOW_IDLE;
    if (!reader_wants_bytes(follow->reader))
        return finish(follow, error);
    if (!follow->is_file && poll(&(struct pollfd){follow->fd, POLLIN}, 1, is_patient ? -1 : 0) <= 0)
        return is_patient ? FOLLOW_READ : idle(follow, error);
    size_t wanted = is_patient ? LONG_PIECE_BYTES : SHORT_PIECE_BYTES;
    uint8_t *bytes = buffer_reserve(scratch, wanted);
    ssize_t count = TEMP_FAILURE_RETRY(read(follow->fd, bytes, wanted));
    if (count < 0)
        return outcome(follow, error_from_errno(error, "cannot read it"), FOLLOW_FAILED, error);
    if (count > 0) {
        follow->done_bytes += (uint64_t)count;
        follow->total_bytes = follow->is_file ? MAX(follow->total_bytes, follow->done_bytes) : 0;
        return outcome(follow, reader_feed(follow->reader, bytes, (size_t)count, error),
                       FOLLOW_READ, error);
    }
    if (!follow->is_file || is_patient || follow->was_unlocked)
        return finish(follow, error);
    /* The recorder may have written its last bytes since that read, so one more follows. */
    follow->was_unlocked = !is_being_recorded(follow->fd);
    return follow->was_unlocked ? FOLLOW_READ : idle(follow, error);
}
