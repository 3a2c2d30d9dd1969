#include "readers/perf/frames.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static struct module *module_at(struct images *images, module_id id) {
    return &images->profile->stacks.modules.items[id];
}

static const char *find_name(const struct symbol_table *symbols, uint64_t address) {
    const struct symbol *symbol = symbol_table_find(symbols, address);
    return symbol ? symbol->name : NULL;
}

static frame_id add_frame(struct images *images, struct frame frame, const char *name) {
    frame.given.name = profile_intern(images->profile, name);
    struct module *module = module_at(images, frame.module);
    if (name && frame.module && module->symbols == SYMBOLS_NOT_SOUGHT)
        module->symbols = SYMBOLS_EMBEDDED;
    return stacks_frame(&images->profile->stacks, &frame);
}

/* For code that has no ELF file. */
static module_id plain_module(struct images *images, string_id path) {
    return images_module(images, &(struct mapped_image){.path = path}, ADDRESSES_NONE);
}

frame_id frames_named(struct images *images, const char *module_path, const char *name) {
    module_id module = plain_module(images, profile_intern(images->profile, module_path));
    return add_frame(images, (struct frame){.module = module}, name);
}

frame_id frames_unnamed_jit(struct images *images, int64_t pid, uint64_t address) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/[JIT]", pid);
    module_id module = plain_module(images, profile_intern(images->profile, path));
    return add_frame(images, (struct frame){address, module}, NULL);
}

frame_id frames_unknown(struct images *images) {
    if (!images->unknown_frame)
        images->unknown_frame = add_frame(images, (struct frame){0}, "[unknown]");
    return images->unknown_frame;
}

const char *frames_recorded_jit_name(struct images *images, int64_t pid, uint64_t address) {
    char path[32];
    snprintf(path, sizeof path, "perf-%" PRId64 ".map", pid);
    const struct listed_file *file =
        images_find_listed(images, profile_intern(images->profile, path));
    return file ? find_name(&file->symbols, address) : NULL;
}

static frame_id java_frame(struct images *images, string_id path, uint64_t address,
                           const char *name, enum java_role role) {
    struct frame frame = {address, plain_module(images, path), FRAME_JAVA};
    frame_id id = add_frame(images, frame, name);
    java_set_role(&images->java, id, role);
    return id;
}

/* A compiled method is shown as the dex method of the same name, where that was sampled too. */
static frame_id jit_frame(struct images *images, const struct mapped_image *image,
                          const struct listed_file *file, uint64_t address) {
    struct profile *profile = images->profile;
    const char *name = file ? find_name(&file->symbols, address) : NULL;
    string_id bare_name = name ? java_bare_name(profile, name) : 0;
    string_id dex_path = name ? map_get(&images->dex_methods, bare_name) : 0;
    if (dex_path)
        return java_frame(images, dex_path, address, profile_text(profile, bare_name),
                          JAVA_COMPILED);
    const char *cache = java_cache_name(profile_text(profile, image->path));
    return java_frame(images, profile_intern(profile, cache ? cache : "[JIT cache]"), address, name,
                      JAVA_COMPILED);
}

static uint64_t listed_address(const struct listed_file *file, uint64_t offset,
                               uint64_t file_offset) {
    uint64_t past_code = file->has_code_offset ? offset + file_offset - file->code_offset : offset;
    return file->code_address + past_code;
}

static struct frame running_frame(struct images *images, int64_t pid,
                                  const struct placement *placement, uint64_t address,
                                  const char **name) {
    struct binary *binary = images_binary(images, pid, placement);
    if (!binary)
        return (struct frame){address - placement->start + placement->file_offset,
                              images_module(images, placement->image, ADDRESSES_FILE_OFFSET)};
    address -= binary_mapping_bias(binary, placement->start, placement->file_offset);
    *name = binary_symbol_name(binary, address);
    return (struct frame){address, images_module(images, placement->image, ADDRESSES_VIRTUAL)};
}

static struct frame recorded_frame(struct images *images, int64_t pid,
                                   const struct placement *placement, uint64_t address) {
    struct mapped_image *image = placement->image;
    uint64_t offset = address - placement->start + placement->file_offset;
    /* Opening a local file gives its build id, and an APK's tells its libraries apart. */
    struct binary *binary =
        image->is_local || image->archive_offset ? images_binary(images, pid, placement) : NULL;
    if (!binary || !image->archive_offset)
        return (struct frame){offset, images_module(images, image, ADDRESSES_FILE_OFFSET)};
    const struct binary_facts *facts = binary_facts(binary);
    struct mapped_image library = {.path = profile_intern(images->profile, facts->path),
                                   .build_id = profile_intern(images->profile, facts->build_id)};
    return (struct frame){offset - facts->archive_offset,
                          images_module(images, &library, ADDRESSES_FILE_OFFSET)};
}

frame_id frames_in_image(struct images *images, int64_t pid, const struct placement *placement,
                         uint64_t address) {
    struct mapped_image *image = placement->image;
    const struct listed_file *file = images_find_listed(images, image->path);
    uint64_t offset = address - placement->start;
    if (image->kind == IMAGE_JAVA_JIT)
        return jit_frame(images, image, file, address);
    if (file && file->has_layout && file->type == FILE_DEX) {
        offset += placement->file_offset;
        return java_frame(images, image->path, offset, find_name(&file->symbols, offset),
                          JAVA_INTERPRETED);
    }
    if (placement->is_data)
        return 0;
    if (image->kind == IMAGE_ANONYMOUS)
        return add_frame(images, (struct frame){address, plain_module(images, image->path)}, NULL);

    const char *name = NULL, *path = profile_text(images->profile, image->path);
    struct frame frame;
    if (images->is_live) {
        frame = running_frame(images, pid, placement, address, &name);
    } else if (file && file->has_layout && file->symbols.symbols.count) {
        frame = (struct frame){listed_address(file, offset, placement->file_offset),
                               images_module(images, image, ADDRESSES_VIRTUAL)};
        name = find_name(&file->symbols, frame.address);
    } else {
        frame = recorded_frame(images, pid, placement, address);
    }
    frame.flags = java_is_compiled_file(path) ? FRAME_JAVA : 0;
    frame_id id = add_frame(images, frame, name);
    java_set_role(&images->java, id, java_native_role(path, name ? name : ""));
    return id;
}

static const char *recorded_kernel_name(struct images *images, const struct placement *placement,
                                        uint64_t address) {
    const char *name = NULL;
    const struct listed_file *file =
        placement ? images_find_listed(images, placement->image->path) : NULL;
    if (file)
        name = find_name(&file->symbols, listed_address(file, address - placement->start, 0));
    file = images_find_listed(images, profile_intern(images->profile, KERNEL_PATH));
    if (!name && file)
        name = find_name(&file->symbols, address);
    return name ? name : find_name(&images->recorded_kallsyms, address);
}

frame_id frames_in_kernel(struct images *images, const struct placement *placement,
                          uint64_t address) {
    struct profile *profile = images->profile;
    struct kernel_names *kernel = &images->kernel;
    struct mapped_image *image =
        placement ? placement->image : images_find_kernel(images, KERNEL_PATH);
    struct frame frame = {address, images_module(images, image, ADDRESSES_KERNEL), FRAME_KERNEL};
    if (images->is_live)
        return add_frame(images, frame, kernel_name_now(kernel, profile, frame.module, address));
    if (!placement && strcmp(profile_text(profile, kernel->landmark), "_text") == 0)
        module_at(images, frame.module)->load_bias = kernel->landmark_address;
    frame_id id = add_frame(images, frame, recorded_kernel_name(images, placement, address));
    if (!images->is_simpleperf)
        kernel_name_later(kernel, profile, &images->provenance, id);
    return id;
}
