#include "symbols/catalog.h"

#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/apk.h"
#include "symbols/image.h"

struct addition {
    struct catalog *catalog;
    const char *path;
    bool is_given;
};

static const char *keep(struct catalog *catalog, const char *text) {
    return text ? arena_text(&catalog->texts, text, strlen(text)) : NULL;
}

static void add_entry(void *context, const char *member, const struct image *image) {
    const struct addition *addition = context;
    struct catalog *catalog = addition->catalog;
    struct catalog_entry entry = {
        .path = keep(catalog, addition->path),
        .member = keep(catalog, member),
        .build_id = keep(catalog, image->build_id),
        .machine = image->header.e_machine,
        .is_given = addition->is_given && !member,
    };
    vector_push(&catalog->entries, entry);
}

/* Zip files are many in a Gradle tree, and only these hold native libraries. */
static bool is_package_name(const char *path) {
    return text_ends_with(path, ".apk") || text_ends_with(path, ".aab") ||
           text_ends_with(path, ".aar") || text_ends_with(path, "symbols.zip");
}

static bool add_file(struct catalog *catalog, const char *path, bool is_given,
                     struct error *error) {
    struct stat status;
    int fd = image_open_file(path, &status, error);
    if (fd < 0)
        return false;
    struct addition addition = {catalog, path, is_given};
    char magic[SELFMAG] = {0};
    file_read_at(fd, magic, sizeof magic, 0);
    bool is_added = false;
    if (memcmp(magic, ELFMAG, SELFMAG) == 0) {
        struct image *image = image_map(fd, 0, path, error);
        is_added = image != NULL;
        if (image)
            add_entry(&addition, NULL, image);
        image_free(image);
    } else if (memcmp(magic, "PK", 2) == 0 && (is_given || is_package_name(path))) {
        is_added = apk_list(path, add_entry, &addition, error);
    } else {
        error_set(error, "%s is not a folder, an ELF file or an APK, so it holds no symbols", path);
    }
    close(fd);
    return is_added;
}

bool catalog_add_path(struct catalog *catalog, const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return error_from_errno(error, "cannot read symbols from %s", path);
    if (S_ISDIR(status.st_mode))
        vector_push(&catalog->unread_folders, memory_text(path));
    else if (!add_file(catalog, path, true, error))
        return false;
    catalog->has_paths = true;
    return true;
}

/* Most files of a build tree can be passed over without being opened. */
static bool may_hold_symbols(const char *name) {
    static const char *const endings[] = {
        ".o",    ".d",     ".c",   ".h",   ".cc",   ".cpp", ".a",   ".xml", ".java", ".kt",
        ".json", ".class", ".png", ".dex", ".flat", ".jar", ".txt", ".py",  ".rs"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return false;
    return true;
}

/* Links are followed, so a folder can be reached twice, or be one of the kernel's. */
static bool is_worth_entering(const FTSENT *folder, struct map *seen) {
    const struct stat *status = folder->fts_statp;
    uint32_t *mark = map_insert(seen, map_hash(status->st_dev) ^ status->st_ino);
    bool is_new = !*mark;
    *mark = 1;
    struct stat kernels;
    if ((stat("/proc/self", &kernels) == 0 && kernels.st_dev == status->st_dev) ||
        (stat("/sys/kernel", &kernels) == 0 && kernels.st_dev == status->st_dev))
        return false;
    return is_new && strcmp(folder->fts_name, ".git") != 0;
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool catalog_read_folders(struct catalog *catalog, const atomic_bool *cancel) {
    if (!catalog->unread_folders.count)
        return true;
    size_t count_before = catalog->entries.count;
    vector_push(&catalog->unread_folders, NULL);
    FTS *walk = fts_open(catalog->unread_folders.items, FTS_LOGICAL, compare_names);
    catalog->unread_folders.count--;
    struct map seen = {0};
    bool is_cancelled = false;
    for (FTSENT *item; walk && !is_cancelled && (item = fts_read(walk));) {
        if (item->fts_info == FTS_D && !is_worth_entering(item, &seen))
            fts_set(walk, item, FTS_SKIP);
        else if (item->fts_info == FTS_F && may_hold_symbols(item->fts_name))
            add_file(catalog, item->fts_path, false, NULL);
        is_cancelled = cancel && *cancel;
    }
    if (walk)
        fts_close(walk);
    map_free(&seen);
    if (is_cancelled)
        catalog->entries.count = count_before;
    else
        vector_free_texts(&catalog->unread_folders);
    return !is_cancelled;
}

void catalog_free(struct catalog *catalog) {
    vector_free(&catalog->entries);
    vector_free_texts(&catalog->unread_folders);
    arena_free(&catalog->texts);
}
