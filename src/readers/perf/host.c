#include "readers/perf/host.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "readers/perf/cursor.h"

int64_t host_modified_ns(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return wrapping_add(wrapping_multiply(status.st_mtim.tv_sec, NS_PER_SECOND),
                        status.st_mtim.tv_nsec);
}

void host_note_input(struct provenance *provenance, const char *path) {
    if (path)
        provenance->written_ns = host_modified_ns(strcmp(path, "-") == 0 ? "/dev/stdin" : path);
}

static enum likeness compare_texts(const char *a, const char *b) {
    return strcmp(a, b) == 0 ? LIKENESS_SAME : LIKENESS_OTHER;
}

void host_note_name(struct provenance *provenance, const char *host_name) {
    struct utsname system;
    if (uname(&system) == 0)
        provenance->host = compare_texts(system.nodename, host_name);
}

void host_note_release(struct provenance *provenance, const char *release) {
    struct utsname system;
    if (uname(&system) == 0)
        provenance->kernel_release = compare_texts(system.release, release);
}

/* A linker deletes its old output, and the new one often gets the same inode, but never the same
 * generation of it. */
static enum likeness compare_generation(const char *path, uint64_t generation) {
    int fd = generation ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return LIKENESS_UNKNOWN;
    long current = 0;
    bool is_known = ioctl(fd, FS_IOC_GETVERSION, &current) == 0;
    close(fd);
    if (!is_known)
        return LIKENESS_UNKNOWN;
    return (uint32_t)current == (uint32_t)generation ? LIKENESS_SAME : LIKENESS_OTHER;
}

bool host_has_file(struct provenance *provenance, const char *path, uint64_t inode,
                   uint64_t generation) {
    struct stat status;
    if (path[0] != '/' || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (provenance->written_ns && host_modified_ns(path) > provenance->written_ns)
        return false;
    if (!inode)
        return provenance->host == LIKENESS_SAME;
    /* overlayfs keeps the number of the layer in the upper bits. */
    if ((uint32_t)status.st_ino != (uint32_t)inode)
        return false;
    enum likeness likeness = compare_generation(path, generation);
    bool matches = likeness == LIKENESS_UNKNOWN ? provenance->host != LIKENESS_OTHER
                                                : likeness == LIKENESS_SAME;
    provenance->has_matching_file |= matches;
    return matches;
}

static void append_kernel_build_id(struct buffer *out) {
    struct buffer file = {0};
    file_read_all("/sys/kernel/notes", 1 << 20, &file, NULL);
    for (struct cursor notes = {file.bytes, file.size}; notes.left && !out->size;) {
        uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct cursor name = cursor_part(&notes, (name_size + 3) & ~UINT64_C(3));
        const uint8_t *id = cursor_take(&notes, (size + 3) & ~UINT64_C(3), 1);
        if (id && type == NT_GNU_BUILD_ID && strcmp(cursor_text(&name), ELF_NOTE_GNU) == 0)
            text_append_hex(out, id, size);
    }
    buffer_free(&file);
}

enum likeness host_compare_kernel(const struct provenance *provenance, const char *build_id) {
    struct buffer running = {0};
    if (*build_id)
        append_kernel_build_id(&running);
    enum likeness likeness = provenance->kernel_release;
    if (running.size)
        likeness =
            text_starts_with(build_id, buffer_text(&running)) ? LIKENESS_SAME : LIKENESS_OTHER;
    else if (provenance->host == LIKENESS_OTHER)
        likeness = LIKENESS_OTHER;
    buffer_free(&running);
    return likeness;
}

bool host_booted_before(const struct provenance *provenance) {
    return host_made_recording(provenance) &&
           (!provenance->written_ns ||
            provenance->written_ns > clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME));
}
