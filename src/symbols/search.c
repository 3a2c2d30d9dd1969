#include "symbols/search.h"

#include <elfutils/libdwelf.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"

enum {
    LONGEST_PATH = 4096
};

static int rank(const struct image *image) {
    return image ? 1 + image->has_symbols + 2 * image->has_dwarf : 0;
}

void search_accept(struct search *search, struct image *image) {
    if (image->has_code && rank(image) > rank(search->code))
        search->code = image;
    if (rank(image) > rank(search->names))
        search->names = image;
}

static bool is_complete(const struct search *search) {
    return search->code && search->names && search->names->has_dwarf;
}

/* The id that any further file must have. The file's own is exact, where a profile's is padded. */
static const char *build_id(const struct search *search) {
    return search->names ? search->names->build_id : search->wanted->build_id;
}

/* A library in an APK is "X.apk!/lib/ABI/libx.so" to simpleperf, "X.apk!libx.so" to Perfetto. */
static const char *file_name(const char *path) {
    const char *name = text_base_name(path), *mark = strrchr(name, '!');
    return mark ? mark + 1 : name;
}

static const char *entry_path(const struct catalog_entry *entry) {
    return entry->member ? entry->member : entry->path;
}

static struct image *open_entry(struct search *search, const struct catalog_entry *entry) {
    return shelf_open(search->shelf, entry->path, entry->member, 0, &search->refusal);
}

PRINTF_LIKE(2) static struct image *open_path(struct search *search, const char *format, ...) {
    char path[LONGEST_PATH];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return shelf_open(search->shelf, path, NULL, 0, NULL);
}

static void accept_same_build(struct search *search, struct image *image) {
    if (image && build_id_equals(image->build_id, build_id(search)))
        search_accept(search, image);
}

static void refuse_other_build(struct search *search, const char *path, const char *id) {
    error_set(&search->refusal,
              "%s is another build: its build id is %s, and the profile's is %s. Give --symbols "
              "the build that ran",
              path, *id ? id : "missing", build_id(search));
}

static bool is_phone_path(const char *path) {
    static const char *const folders[] = {"/system/",    "/system_ext/", "/apex/",
                                          "/vendor/",    "/product/",    "/data/app/",
                                          "/data/data/", "/data/user/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]))
            return true;
    return false;
}

/* With no build id to go by, a file must at least be for the same kind of system. */
static bool is_plausible(const struct search *search, const struct image *image) {
    const struct binary_wanted *wanted = search->wanted;
    if (wanted->machine && wanted->machine != image->header.e_machine)
        return false;
    Elf_Data *needs = is_phone_path(wanted->path) ? image_section_data(image, ".dynstr") : NULL;
    return !needs || !memmem(needs->d_buf, needs->d_size, "GLIBC_", strlen("GLIBC_"));
}

static void try_own_path(struct search *search) {
    const struct binary_wanted *wanted = search->wanted;
    bool has_id = build_id_is_known(wanted->build_id);
    if (!has_id && !wanted->is_local)
        return;
    struct image *image = NULL;
    if (strcmp(wanted->path, "[vdso]") == 0)
        image = shelf_vdso(search->shelf);
    else if (wanted->path[0] == '/' || (has_id && wanted->path[0] != '['))
        image = shelf_open(search->shelf, wanted->path, NULL, wanted->archive_offset,
                           wanted->is_local ? &search->refusal : NULL);
    if (!image)
        return;
    if (has_id ? build_id_equals(image->build_id, wanted->build_id) : is_plausible(search, image))
        search_accept(search, image);
    else if (has_id && !is_phone_path(wanted->path))
        refuse_other_build(search, image->path, image->build_id);
}

static void try_catalog_by_id(struct search *search) {
    const char *name = file_name(search->wanted->path);
    vector_each (entry, &search->catalog->entries) {
        if (is_complete(search))
            return;
        if (build_id_equals(entry->build_id, build_id(search)))
            accept_same_build(search, open_entry(search, entry));
        else if (strcmp(file_name(entry_path(entry)), name) == 0)
            refuse_other_build(search, entry->path, entry->build_id);
    }
}

/* How many parts two paths share at their ends. */
static int shared_tail(const char *a, const char *b) {
    size_t i = strlen(a), j = strlen(b);
    int parts = 0;
    while (i && j && a[i - 1] == b[j - 1]) {
        parts += a[--i] == '/';
        j--;
    }
    return parts + ((!i && j && b[j - 1] == '/') || (!j && i && a[i - 1] == '/') || (!i && !j));
}

/* Of the user's files with the module's name, takes the one whose path is most like the module's.
 * Different builds that are equally alike leave no way to choose. */
static void try_catalog_by_name(struct search *search) {
    const char *path = search->wanted->path;
    struct image *best = NULL, *rival = NULL;
    int best_score = 0;
    vector_each (entry, &search->catalog->entries) {
        if (strcmp(file_name(entry_path(entry)), file_name(path)) != 0)
            continue;
        struct image *image = open_entry(search, entry);
        if (!image)
            continue;
        if (!is_plausible(search, image)) {
            error_set(&search->refusal, "%s was built for another system", image->path);
            continue;
        }
        int score = entry->is_given ? INT32_MAX : MAX(1, shared_tail(entry_path(entry), path));
        if (!best || score > best_score)
            best = image, rival = NULL, best_score = score;
        else if (score == best_score && strcmp(image->build_id, best->build_id) != 0)
            rival = image;
        else if (score == best_score && rank(image) > rank(best))
            best = image;
    }
    if (rival)
        error_set(&search->refusal,
                  "the profile has no build id to choose between %s and %s. Give --symbols the one "
                  "that ran",
                  best->path, rival->path);
    else if (best)
        search_accept(search, best);
}

/* An APK that the profile names with an offset, rather than with the library's name. */
static void try_catalog_by_offset(struct search *search) {
    const struct binary_wanted *wanted = search->wanted;
    bool has_id = build_id_is_known(wanted->build_id);
    vector_each (entry, &search->catalog->entries) {
        bool is_match = has_id ? build_id_equals(entry->build_id, wanted->build_id)
                               : !strcmp(text_base_name(entry->path), text_base_name(wanted->path));
        if (!entry->member || !is_match)
            continue;
        struct image *image =
            shelf_open(search->shelf, entry->path, NULL, wanted->archive_offset, NULL);
        if (image && (!has_id || build_id_equals(image->build_id, wanted->build_id))) {
            search_accept(search, image);
            return;
        }
    }
}

/* perf pads an id with zeros to 20 bytes, where a file is stored under the true 8, 16 or 20. */
static char *unpadded_id(const char *id) {
    size_t length = strlen(id);
    if (length == 40 && strspn(id + 32, "0") == 8)
        length = strspn(id + 16, "0") == 24 ? 16 : 32;
    bool is_hex = length > 2 && strspn(id, "0123456789abcdef") >= length;
    return is_hex ? memory_text_sized(id, length) : NULL;
}

/* The distribution's debug files, and the copies that `perf record` keeps. */
static void try_build_id_folders(struct search *search) {
    static const char *const cached_names[] = {"elf", "debug", "vdso"};
    char *id = unpadded_id(build_id(search));
    if (!id)
        return;
    if (!is_complete(search))
        accept_same_build(search, open_path(search, "%s/usr/lib/debug/.build-id/%.2s/%s.debug",
                                            search->root, id, id + 2));
    const char *home = getenv("HOME");
    for (size_t i = 0; home && !search->code && i < COUNT_OF(cached_names); i++)
        accept_same_build(search, open_path(search, "%s/.debug/.build-id/%.2s/%s/%s", home, id,
                                            id + 2, cached_names[i]));
    free(id);
}

static void accept_linked(struct search *search, struct image *image, GElf_Word checksum) {
    if (!image || image == search->code || is_complete(search))
        return;
    if (build_id_is_known(build_id(search)))
        accept_same_build(search, image);
    else if (crc32_z(0, image->bytes, image->size) == checksum)
        search_accept(search, image);
}

static void try_debug_link(struct search *search) {
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(search->code->elf, &checksum);
    if (!name)
        return;
    char *resolved = *search->root ? NULL : realpath(search->code->path, NULL);
    const char *path = resolved ? resolved : search->code->path;
    int folder_length = (int)(text_base_name(path) - path);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        accept_linked(search,
                      open_path(search, "%s%s%.*s%s%s", search->root, places[i][0], folder_length,
                                path, places[i][1], name),
                      checksum);
    free(resolved);
    vector_each (entry, &search->catalog->entries)
        if (strcmp(file_name(entry_path(entry)), name) == 0)
            accept_linked(search, open_entry(search, entry), checksum);
}

void search_on_disk(struct search *search) {
    const struct binary_wanted *wanted = search->wanted;
    bool has_id = build_id_is_known(wanted->build_id);
    if (!search->names)
        try_own_path(search);
    if (!search->names && wanted->archive_offset)
        try_catalog_by_offset(search);
    if (!has_id && rank(search->names) <= 1 && !build_id_is_known(build_id(search)))
        try_catalog_by_name(search);
    if (build_id_is_known(build_id(search))) {
        try_catalog_by_id(search);
        try_build_id_folders(search);
        if (!is_complete(search) && wanted->path[0] == '/')
            accept_same_build(search,
                              open_path(search, "%s/usr/lib/debug%s", search->root, wanted->path));
    }
    if (search->code && !is_complete(search))
        try_debug_link(search);
}

static void download(struct search *search, struct downloader *downloader,
                     enum debuginfod_kind kind, const atomic_bool *cancel) {
    char *id = unpadded_id(build_id(search));
    char *path = id ? downloader_fetch(downloader, kind, id, cancel) : NULL;
    if (path)
        accept_same_build(search, open_path(search, "%s", path));
    free(path);
    free(id);
}

void search_servers(struct search *search, struct downloader *downloader,
                    const atomic_bool *cancel) {
    if (!build_id_is_known(build_id(search)))
        return;
    if (!search->names || !search->names->has_dwarf)
        download(search, downloader, DEBUGINFOD_DEBUG_FILE, cancel);
    if (!search->code)
        download(search, downloader, DEBUGINFOD_EXECUTABLE, cancel);
}

void search_explain(const struct search *search, struct error *error) {
    const struct binary_wanted *wanted = search->wanted;
    if (search->refusal.message[0])
        error_set(error, "%s", search->refusal.message);
    else if (build_id_is_known(wanted->build_id))
        error_set(error, "no file %shas its build id, %s. Give --symbols the unstripped build",
                  search->catalog->has_paths ? "under --symbols " : "here ", wanted->build_id);
    else
        error_set(
            error,
            "the profile has no build id for it. Give --symbols the unstripped file, named %s",
            file_name(wanted->path));
}
