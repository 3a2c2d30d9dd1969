/* One ELF file in memory. It holds no file descriptor. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/error.h"

struct image {
    char *path;
    char *build_id; /* lower-case hex; "" when there is none */
    Elf *elf;
    GElf_Ehdr header;
    bool has_code; /* unlike a file of debug data alone */
    bool has_symbols, has_dwarf;
    uint64_t archive_offset;
    void *bytes;
    size_t size;
    bool is_mapped;
    uint64_t fingerprint;
};

/* Opens a regular file, and never a device or a pipe, which a profile's path could name. */
int image_open_file(const char *path, struct stat *status, struct error *error);

/* The ELF file that starts at `offset`, a multiple of the page size. Leaves `fd` open. */
struct image *image_map(int fd, uint64_t offset, const char *path, struct error *error);
/* Takes over `bytes`, which came from malloc, also when it fails. */
struct image *image_from_bytes(void *bytes, size_t size, const char *path, struct error *error);
/* The kernel's library in this process, and the xz-compressed symbols in .gnu_debugdata. */
struct image *image_of_vdso(void);
struct image *image_of_mini_debug_info(const struct image *image);
void image_free(struct image *image);
/* Whether the file now holds something else than when it was opened, as after `cp` onto it. */
bool image_was_overwritten(const struct image *image);

/* NULL when the section is absent, or has no content in this file. */
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);
Elf_Data *image_section_data(const struct image *image, const char *name);
const char *image_section_name(const struct image *image, const GElf_Shdr *header);

/* Tools cut ids to 20 bytes or pad them with zeros, so neither counts. */
bool build_id_equals(const char *a, const char *b);
bool build_id_is_known(const char *id);
