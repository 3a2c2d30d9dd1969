#include "symbols/apk.h"

#include <string.h>
#include <zip.h>

#include "base/buffer.h"
#include "base/file.h"

enum {
    HEAD_BYTES = 64 << 10,
    READ_STEP = 1 << 20,
    LIBRARY_ALIGNMENT = 4096,
};

#define LARGEST_LIBRARY (UINT32_MAX - READ_STEP)

static zip_t *open_archive(const char *path, struct error *error) {
    int code = 0;
    zip_t *archive = zip_open(path, ZIP_RDONLY, &code);
    if (!archive) {
        zip_error_t cause;
        zip_error_init_with_code(&cause, code);
        error_set(error, "cannot read %s as an APK: %s", path, zip_error_strerror(&cause));
        zip_error_fini(&cause);
    }
    return archive;
}

/* Takes over `file`, which may be NULL. */
static struct image *read_member(zip_file_t *file, size_t limit, const char *name,
                                 struct error *error) {
    struct buffer content = {0};
    zip_int64_t got = file ? 1 : -1;
    while (got > 0 && content.size < limit) {
        size_t step = MIN(READ_STEP, limit - content.size);
        got = zip_fread(file, buffer_reserve(&content, step), step);
        content.size += (size_t)MAX(got, 0);
    }
    if (file)
        zip_fclose(file);
    if (got >= 0)
        return image_from_bytes(content.bytes, content.size, name, error);
    buffer_free(&content);
    error_set(error, "%s is damaged or encrypted", name);
    return NULL;
}

bool apk_list(const char *path,
              void (*visit)(void *context, const char *member, const struct image *head),
              void *context, struct error *error) {
    zip_t *archive = open_archive(path, error);
    if (!archive)
        return false;
    zip_int64_t count = zip_get_num_entries(archive, 0);
    for (zip_uint64_t i = 0; (zip_int64_t)i < count; i++) {
        const char *member = zip_get_name(archive, i, 0);
        if (!member || !strstr(member, ".so"))
            continue;
        struct image *head = read_member(zip_fopen_index(archive, i, 0), HEAD_BYTES, member, NULL);
        if (head)
            visit(context, member, head);
        image_free(head);
    }
    zip_discard(archive);
    return true;
}

struct image *apk_extract(const char *path, const char *member, struct error *error) {
    zip_t *archive = open_archive(path, error);
    if (!archive)
        return NULL;
    char *name = memory_format("%s!/%s", path, member);
    struct image *image = read_member(zip_fopen(archive, member, 0), LARGEST_LIBRARY, name, error);
    free(name);
    zip_discard(archive);
    return image;
}

bool apk_find_library_start(int fd, uint64_t *offset) {
    for (uint64_t page = *offset / LIBRARY_ALIGNMENT; page > 0; page--) {
        char magic[SELFMAG];
        if (file_read_at(fd, magic, SELFMAG, page * LIBRARY_ALIGNMENT) != SELFMAG)
            return false;
        if (memcmp(magic, ELFMAG, SELFMAG) == 0) {
            *offset = page * LIBRARY_ALIGNMENT;
            return true;
        }
    }
    return false;
}
