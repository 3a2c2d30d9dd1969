#include "symbols/shelf.h"

#include <inttypes.h>
#include <unistd.h>

#include "symbols/apk.h"

static struct image **slot_named(struct shelf *shelf, const char *key) {
    string_id id = pool_intern_text(&shelf->keys, key);
    vector_extend(&shelf->images, (size_t)id + 1);
    return &shelf->images.items[id];
}

/* The time of change is part of the key, because a program may be rebuilt during a capture. */
static struct image **slot_of_file(struct shelf *shelf, const struct stat *status,
                                   const char *member, uint64_t offset) {
    char *key = memory_format("%jx %jx %jx.%lx %" PRIx64 " %s", (uintmax_t)status->st_dev,
                              (uintmax_t)status->st_ino, (uintmax_t)status->st_mtim.tv_sec,
                              status->st_mtim.tv_nsec, offset, member ? member : "");
    struct image **slot = slot_named(shelf, key);
    free(key);
    return slot;
}

struct image *shelf_open(struct shelf *shelf, const char *path, const char *member, uint64_t offset,
                         struct error *error) {
    struct stat status;
    int fd = image_open_file(path, &status, error);
    if (fd < 0)
        return NULL;
    if (offset && !apk_find_library_start(fd, &offset))
        offset = 0;
    struct image **slot = slot_of_file(shelf, &status, member, offset);
    char *name = offset ? memory_format("%s!0x%" PRIx64, path, offset) : memory_text(path);
    if (!*slot)
        *slot = member ? apk_extract(path, member, error) : image_map(fd, offset, name, error);
    free(name);
    close(fd);
    return *slot;
}

struct image *shelf_open_descriptor(struct shelf *shelf, int fd, const char *path,
                                    struct error *error) {
    struct stat status;
    if (fstat(fd, &status) != 0) {
        error_from_errno(error, "cannot read %s", path);
        return NULL;
    }
    struct image **slot = slot_of_file(shelf, &status, NULL, 0);
    if (!*slot)
        *slot = image_map(fd, 0, path, error);
    return *slot;
}

struct image *shelf_vdso(struct shelf *shelf) {
    struct image **slot = slot_named(shelf, "[vdso]");
    if (!*slot)
        *slot = image_of_vdso();
    return *slot;
}

void shelf_free(struct shelf *shelf) {
    vector_each (image, &shelf->images)
        image_free(*image);
    vector_free(&shelf->images);
    pool_free(&shelf->keys);
}
