#include "capture/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/state.h"
#include "readers/perfetto/framing.h"

enum {
    LOCK_ATTEMPTS = 20,
    LOCK_PAUSE_MS = 10,
    SCAN_STEP_BYTES = 1 << 20,
};

/* A viewer holds the lock for an instant when it asks whether the capture is live. */
static bool take_lock(const struct capture_output *output, struct error *error) {
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(output->fd, LOCK_EX | LOCK_NB) == 0)
            return true;
        if (errno != EWOULDBLOCK)
            return error_from_errno(error, "cannot lock %s", output->path);
        poll(NULL, 0, LOCK_PAUSE_MS);
    }
    return error_set(error,
                     "%s is already being recorded. Choose another file, or end that capture "
                     "with 'stacktop stop'.",
                     output->path);
}

static bool open_locked(struct capture_output *output, const char *path, int flags,
                        struct error *error) {
    *output = (struct capture_output){.path = memory_text(path)};
    output->fd = open(path, flags | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);
    struct stat status;
    if (output->fd < 0 || fstat(output->fd, &status) != 0)
        return error_from_errno(error, "cannot write %s", path);
    if (!S_ISREG(status.st_mode))
        return true;
    if (!take_lock(output, error))
        return false;
    output->is_file = true;
    output->has_old_content = lseek(output->fd, 0, SEEK_END) > 0;
    return true;
}

static bool check_replacing(const struct capture_output *output, bool may_overwrite,
                            struct error *error) {
    struct capture_state state;
    bool has_work_left = capture_state_read(output->path, &state, NULL) && state.notes.count;
    capture_state_free(&state);
    if (has_work_left)
        return error_set(error,
                         "the capture in %s was interrupted, and left things on its device. "
                         "Recover it with 'stacktop stop' first.",
                         output->path);
    return !output->has_old_content || may_overwrite ||
           error_set(error, "%s exists. Choose another name, or add --overwrite to replace it.",
                     output->path);
}

bool output_create(struct capture_output *output, const char *path, bool may_overwrite,
                   struct error *error) {
    if (strcmp(path, "-") == 0) {
        *output = (struct capture_output){.path = memory_text("standard output"),
                                          .fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)};
        return true;
    }
    if (open_locked(output, path, O_WRONLY | O_CREAT, error) &&
        (!output->is_file || check_replacing(output, may_overwrite, error)))
        return true;
    output->is_file = false;
    output_close(output);
    return false;
}

/* A file that turns out to be no trace is left whole. */
static uint64_t measure_whole_packets(struct capture_output *output, uint64_t file_size) {
    struct buffer window = {0};
    uint64_t whole = 0;
    while (!output->is_foreign) {
        ssize_t count = file_read_at(output->fd, buffer_reserve(&window, SCAN_STEP_BYTES),
                                     SCAN_STEP_BYTES, whole + window.size);
        if (count <= 0) {
            output->is_foreign = count < 0;
            break;
        }
        window.size += (size_t)count;
        size_t size = framing_whole_size(window.bytes, window.size);
        struct framed_packet next;
        output->is_foreign =
            framing_next(window.bytes + size, window.size - size, &next) == FRAMING_INVALID;
        buffer_consume(&window, size);
        whole += size;
    }
    buffer_free(&window);
    return output->is_foreign ? file_size : whole;
}

bool output_reopen(struct capture_output *output, const char *path, struct error *error) {
    if (open_locked(output, path, O_RDWR, error)) {
        output->has_old_content = false;
        output->size = measure_whole_packets(output, (uint64_t)lseek(output->fd, 0, SEEK_END));
        if (ftruncate(output->fd, (off_t)output->size) == 0)
            return true;
        error_from_errno(error, "cannot write %s", path);
    }
    output->is_file = false;
    output_close(output);
    return false;
}

bool output_begin(struct capture_output *output, struct error *error) {
    if (!output->is_file || output->size)
        return true;
    if (output->has_old_content && ftruncate(output->fd, 0) != 0)
        return error_from_errno(error, "cannot write %s", output->path);
    output->has_old_content = false;
    /* Some file systems have no modes. */
    fchmod(output->fd, 0600);
    return true;
}

bool output_append(struct capture_output *output, const void *bytes, size_t size,
                   struct error *error) {
    if (!size)
        return true;
    if (!output_begin(output, error))
        return false;
    if (file_write_all(output->fd, bytes, size)) {
        output->size += size;
        return true;
    }
    error_from_errno(error, "cannot write %s", output->path);
    if (output->is_file && ftruncate(output->fd, (off_t)output->size) != 0)
        output->is_foreign = true;
    return false;
}

bool output_append_stream(struct capture_output *output, const void *bytes, size_t size,
                          struct error *error) {
    struct buffer *held = &output->held;
    buffer_append(held, bytes, size);
    if (!held->size)
        return true;
    size_t whole = output->is_foreign ? held->size : framing_whole_size(held->bytes, held->size);
    struct framed_packet next;
    /* Whatever a device sends is kept, even when it is damaged. */
    if (framing_next(held->bytes + whole, held->size - whole, &next) == FRAMING_INVALID) {
        output->is_foreign = true;
        whole = held->size;
    }
    bool is_written = output_append(output, held->bytes, whole, error);
    buffer_consume(held, is_written ? whole : held->size);
    return is_written;
}

void output_close(struct capture_output *output) {
    struct stat status;
    if (output->is_file && !output->size && !output->has_old_content &&
        lstat(output->path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        unlink(output->path);
    if (output->fd >= 0)
        close(output->fd);
    buffer_free(&output->held);
    free(output->path);
    *output = (struct capture_output){.fd = -1};
}
