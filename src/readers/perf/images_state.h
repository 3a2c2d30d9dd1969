/* The inside of `images`, for this folder alone. */
#pragma once

#include "readers/perf/address_space.h"
#include "readers/perf/host.h"
#include "readers/perf/java.h"
#include "readers/perf/kernel.h"
#include "symbols/binaries.h"

/* simpleperf's numbers. */
enum file_type {
    FILE_KERNEL,
    FILE_KERNEL_MODULE,
    FILE_ELF,
    FILE_DEX,
    FILE_SYMBOL_MAP,
    FILE_UNKNOWN,
};

/* What a recording says of a path, apart from its records. */
struct listed_file {
    string_id build_id;
    bool has_layout; /* and a type */
    enum file_type type;
    /* The first code: its address, and where it is in the file or in a kernel module's memory. */
    uint64_t code_address, code_offset;
    bool has_code_offset;
    struct symbol_table symbols;
};

enum image_kind {
    IMAGE_FILE,
    IMAGE_ANONYMOUS,
    IMAGE_JAVA_JIT,
    IMAGE_KERNEL, /* or one of its modules */
};

struct mapped_image {
    enum image_kind kind;
    string_id path, build_id;
    uint64_t inode, generation, archive_offset;
    bool is_local;
    module_id module; /* 0 until it has a frame */

    bool was_sought;
    int64_t sought_by_pid, modified_ns;
    struct binary *binary;
};

/* A part of an image in an address space. */
struct placement {
    uint64_t start, end, file_offset;
    struct mapped_image *image;
    bool is_data;
};

struct images {
    struct profile *profile;
    struct binaries *binaries;
    bool is_live, is_simpleperf;
    uint16_t machine;
    struct provenance provenance;
    images_file_watcher *watcher;
    void *watcher_context;

    VECTOR(struct mapped_image *) all;
    struct map image_ids; /* by hash; an index + 1 */
    VECTOR(struct listed_file *) listed;
    struct map listed_ids;  /* by path; an index + 1 */
    struct map dex_methods; /* from a name to the path of its dex file */
    struct symbol_table recorded_kallsyms;
    struct kernel_names kernel;
    struct java java;
    frame_id unknown_frame;

    /* Of all address spaces. */
    uint64_t last_state, round, callsite_era;
    vector_u32 scratch_frames;
};

/* NULL for a path that the recording does not list. */
struct listed_file *images_find_listed(const struct images *images, string_id path);
/* The same, but adds it. */
struct listed_file *images_list(struct images *images, const char *path);
void images_set_build_id(struct images *images, const char *path, const uint8_t *id, size_t size);
/* To be called once the symbols of a listed file have been pushed. */
void images_finish_listed(struct images *images, const char *path);

struct mapped_image *images_find(struct images *images, int64_t pid, const struct region *region);
struct mapped_image *images_find_kernel(struct images *images, const char *path);
/* The image's ELF file, which is sought on first use; NULL when there is none. */
struct binary *images_binary(struct images *images, int64_t pid, const struct placement *placement);
/* The module of an image whose frames have such addresses. */
module_id images_module(struct images *images, struct mapped_image *image,
                        enum module_addresses addresses);
