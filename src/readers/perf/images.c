#include "readers/perf/images.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "readers/perf/images_state.h"

struct images *images_create(struct profile *profile, struct binaries *binaries,
                             enum images_origin origin) {
    struct images *images = memory_zeroed(1, sizeof *images);
    images->profile = profile;
    images->binaries = binaries;
    images->is_live = origin == IMAGES_LIVE;
    images->machine = HOST_MACHINE;
    return images;
}

void images_free(struct images *images) {
    if (!images)
        return;
    vector_each (image, &images->all)
        free(*image);
    vector_each (file, &images->listed) {
        symbol_table_free(&(*file)->symbols);
        free(*file);
    }
    vector_free(&images->all);
    vector_free(&images->listed);
    vector_free(&images->scratch_frames);
    map_free(&images->image_ids);
    map_free(&images->listed_ids);
    map_free(&images->dex_methods);
    symbol_table_free(&images->recorded_kallsyms);
    kernel_free(&images->kernel);
    java_free(&images->java);
    free(images);
}

void images_watch_files(struct images *images, images_file_watcher *opened, void *context) {
    images->watcher = opened;
    images->watcher_context = context;
}

void images_forget_callsites(struct images *images) {
    struct stacks *stacks = &images->profile->stacks;
    stacks->callsites.count = 1;
    edges_free(&stacks->callsite_index);
    images->callsite_era++;
}

struct listed_file *images_find_listed(const struct images *images, string_id path) {
    uint32_t id = map_get(&images->listed_ids, path);
    return id ? images->listed.items[id - 1] : NULL;
}

struct listed_file *images_list(struct images *images, const char *path) {
    uint32_t *id = map_insert(&images->listed_ids, profile_intern(images->profile, path));
    if (!*id) {
        vector_push(&images->listed, memory_zeroed(1, sizeof(struct listed_file)));
        *id = (uint32_t)images->listed.count;
    }
    return images->listed.items[*id - 1];
}

/* An id of zeros is how a recorder says that there is none. */
static string_id intern_build_id(struct images *images, const uint8_t *id, size_t size) {
    struct buffer hex = {0};
    text_append_hex(&hex, id, size);
    const char *text = buffer_text(&hex);
    string_id interned = text[strspn(text, "0")] ? profile_intern(images->profile, text) : 0;
    buffer_free(&hex);
    return interned;
}

void images_set_build_id(struct images *images, const char *path, const uint8_t *id, size_t size) {
    string_id build_id = intern_build_id(images, id, size);
    images_list(images, path)->build_id = build_id;
    if (strcmp(path, KERNEL_PATH) == 0)
        images->kernel.build_id = build_id;
}

void images_finish_listed(struct images *images, const char *path) {
    struct listed_file *file = images_list(images, path);
    symbol_table_finish(&file->symbols);
    if (file->type != FILE_DEX)
        return;
    images->java.is_present = true;
    string_id path_id = profile_intern(images->profile, path);
    vector_each (symbol, &file->symbols.symbols) {
        string_id name = profile_intern(images->profile, symbol->name);
        if (path_id && !map_get(&images->dex_methods, name))
            map_put(&images->dex_methods, name, path_id);
    }
}

static bool is_anonymous(const char *path) {
    static const char *const prefixes[] = {"//anon",    "[anon", "[heap]",        "[stack",
                                           "/dev/zero", "/SYSV", "/anon_hugepage"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(path, prefixes[i]))
            return true;
    return !*path;
}

static int64_t modified_for_process(const struct images *images, const struct mapped_image *image,
                                    int64_t pid) {
    char *path =
        memory_format("/proc/%" PRId64 "/root%s", pid, profile_text(images->profile, image->path));
    int64_t modified_ns = host_modified_ns(path);
    free(path);
    return modified_ns;
}

/* During a long capture a program can be rebuilt, and keep its path and inode. */
static bool was_rewritten(const struct images *images, const struct mapped_image *image,
                          int64_t pid) {
    int64_t modified_ns = image->modified_ns ? modified_for_process(images, image, pid) : 0;
    return modified_ns && modified_ns != image->modified_ns;
}

static struct mapped_image *intern_image(struct images *images, int64_t pid,
                                         const struct mapped_image *wanted, bool *is_new) {
    const uint64_t identity[] = {wanted->kind,  wanted->path,       wanted->build_id,
                                 wanted->inode, wanted->generation, wanted->archive_offset};
    uint32_t *id = map_insert(&images->image_ids, pool_hash_bytes(identity, sizeof identity));
    *is_new = !*id || was_rewritten(images, images->all.items[*id - 1], pid);
    if (*is_new) {
        vector_push(&images->all, memory_copy(wanted, sizeof *wanted));
        *id = (uint32_t)images->all.count;
    }
    return images->all.items[*id - 1];
}

static string_id listed_build_id(const struct images *images, string_id path) {
    const struct listed_file *file = images_find_listed(images, path);
    return file ? file->build_id : 0;
}

static bool is_on_this_host(struct images *images, const struct mapped_image *image) {
    const char *path = profile_text(images->profile, image->path);
    struct provenance *provenance = &images->provenance;
    if (strcmp(path, "[vdso]") != 0)
        return !images->is_live && host_has_file(provenance, path, image->inode, image->generation);
    return images->is_live ||
           (provenance->kernel_release != LIKENESS_OTHER && host_booted_before(provenance));
}

struct mapped_image *images_find(struct images *images, int64_t pid, const struct region *region) {
    const char *path = region->path;
    struct mapped_image wanted = {.inode = region->inode, .generation = region->inode_generation};
    if (is_anonymous(path)) {
        wanted = (struct mapped_image){.kind = IMAGE_ANONYMOUS};
        path = "[anon]";
    } else if (images->is_simpleperf && (region->has_absolute_names || java_cache_name(path))) {
        wanted.kind = IMAGE_JAVA_JIT;
        images->java.is_present = true;
    } else if (text_ends_with(path, ".apk") && !region->is_data) {
        wanted.archive_offset = region->file_offset;
    } else if (!images->is_simpleperf && sizeof(void *) == 8 && region->start <= UINT32_MAX &&
               strcmp(path, "[vdso]") == 0) {
        path = "[vdso32]"; /* not the one that this program has */
    }
    wanted.path = profile_intern(images->profile, path);
    wanted.build_id = region->build_id_size
                          ? intern_build_id(images, region->build_id, region->build_id_size)
                          : listed_build_id(images, wanted.path);
    bool is_new;
    struct mapped_image *image = intern_image(images, pid, &wanted, &is_new);
    if (is_new && image->kind == IMAGE_FILE && !image->build_id && !images->is_simpleperf)
        image->is_local = is_on_this_host(images, image);
    return image;
}

struct mapped_image *images_find_kernel(struct images *images, const char *path) {
    struct mapped_image wanted = {.kind = IMAGE_KERNEL,
                                  .path = profile_intern(images->profile, path)};
    wanted.build_id = listed_build_id(images, wanted.path);
    bool is_new;
    return intern_image(images, -1, &wanted, &is_new);
}

/* In a pipe, a file's build id follows its mapping and precedes its first sample. */
static void adopt_late_build_id(const struct images *images, struct mapped_image *image) {
    if (!image->build_id)
        image->build_id = listed_build_id(images, image->path);
}

static struct binary *open_running(struct images *images, int64_t pid,
                                   const struct placement *placement) {
    struct mapped_image *image = placement->image;
    const char *path = profile_text(images->profile, image->path);
    struct mapped_file file = {pid, path, placement->start, placement->end, image->inode};
    int fd = binaries_open_mapped(&file, NULL);
    if (fd < 0)
        return NULL;
    if (images->watcher)
        images->watcher(images->watcher_context, fd, path, pid);
    image->modified_ns = modified_for_process(images, image, pid);
    return binaries_adopt_from(images->binaries, fd, path, pid, NULL);
}

static struct binary *find_recorded(struct images *images, const struct mapped_image *image) {
    struct binary_wanted wanted = {
        .path = profile_text(images->profile, image->path),
        .build_id = profile_text(images->profile, image->build_id),
        .is_local = image->is_local,
        .archive_offset = image->archive_offset,
    };
    return images->binaries ? binaries_find(images->binaries, &wanted, NULL) : NULL;
}

struct binary *images_binary(struct images *images, int64_t pid,
                             const struct placement *placement) {
    struct mapped_image *image = placement->image;
    if (image->binary || image->kind != IMAGE_FILE)
        return image->binary;
    /* The process that asked before may have been gone by then. */
    if (image->was_sought && (!images->is_live || image->sought_by_pid == pid))
        return NULL;
    adopt_late_build_id(images, image);
    image->was_sought = true;
    image->sought_by_pid = pid;
    bool is_running = images->is_live && !image->is_local;
    image->binary =
        is_running ? open_running(images, pid, placement) : find_recorded(images, image);
    if (image->binary && !image->build_id && (is_running || image->is_local))
        image->build_id = profile_intern(images->profile, binary_facts(image->binary)->build_id);
    if (image->binary && images->is_live)
        image->module = 0;
    return image->binary;
}

module_id images_module(struct images *images, struct mapped_image *image,
                        enum module_addresses addresses) {
    struct profile *profile = images->profile;
    adopt_late_build_id(images, image);
    bool is_local = image->is_local || (images->is_live && image->binary);
    /* Two files can have one path and no build id. They must not share their names. */
    for (string_id path = image->path; !image->module;) {
        size_t known_count = profile->stacks.modules.count;
        module_id id = stacks_module(&profile->stacks, &profile->strings, path, image->build_id);
        struct module *module = &profile->stacks.modules.items[id];
        if (id == known_count) {
            module->addresses = addresses;
            module->is_local = is_local;
        }
        if (module->addresses == addresses && (image->build_id || module->is_local == is_local)) {
            image->module = id;
        } else {
            char *other = memory_format("%s (replaced)", profile_text(profile, path));
            path = profile_intern(profile, other);
            free(other);
        }
    }
    return image->module;
}
