#include "symbols/image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/file_map.h"
#include "base/text.h"

enum {
    BUILD_ID_DIGITS = 40,
    LONGEST_BUILD_ID = 64,
    LARGEST_MINI_DEBUG_INFO = 512 << 20,
    INFLATE_STEP = 256 << 10,
    FINGERPRINT_BYTES = 1024,
};

int image_open_file(const char *path, struct stat *status, struct error *error) {
    bool exists = stat(path, status) == 0;
    if (exists && !S_ISREG(status->st_mode)) {
        error_set(error, "%s is not a regular file", path);
        return -1;
    }
    int fd = exists ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        error_from_errno(error, "cannot read %s", path);
    return fd;
}

const char *image_section_name(const struct image *image, const GElf_Shdr *header) {
    size_t names;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return "";
    const char *name = elf_strptr(image->elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            strcmp(image_section_name(image, header), name) == 0)
            return section;
    return NULL;
}

Elf_Data *image_section_data(const struct image *image, const char *name) {
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(image_section(image, name, &header), NULL);
    return data && data->d_buf ? data : NULL;
}

static void survey(struct image *image) {
    bool has_code = false, has_hollow_code = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        bool is_hollow = header.sh_type == SHT_NOBITS;
        if (header.sh_flags & SHF_EXECINSTR)
            *(is_hollow ? &has_hollow_code : &has_code) = true;
        const char *name = image_section_name(image, &header);
        image->has_symbols |= header.sh_type == SHT_SYMTAB;
        image->has_dwarf |=
            !is_hollow && (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info"));
    }
    image->has_code = has_code || !has_hollow_code;

    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(image->elf, &id);
    struct buffer hex = {0};
    if (id_size > 0)
        text_append_hex(&hex, id, MIN((size_t)id_size, LONGEST_BUILD_ID));
    image->build_id = buffer_take_text(&hex);
}

/* A file starts with its headers and its build id. */
static uint64_t fingerprint(const struct image *image) {
    return XXH3_64bits(image->bytes, MIN(image->size, FINGERPRINT_BYTES));
}

bool image_was_overwritten(const struct image *image) {
    return image->is_mapped && image->fingerprint != fingerprint(image);
}

static struct image *begin(struct image start, const char *path, struct error *error) {
    struct image *image = memory_copy(&start, sizeof start);
    image->path = memory_text(path);
    elf_version(EV_CURRENT);
    bool has_magic = image->size > EI_NIDENT && memcmp(image->bytes, ELFMAG, SELFMAG) == 0;
    image->elf = has_magic ? elf_memory(image->bytes, image->size) : NULL;
    if (!image->elf || !gelf_getehdr(image->elf, &image->header)) {
        error_set(error, has_magic ? "%s is a damaged ELF file" : "%s is not an ELF file", path);
        image_free(image);
        return NULL;
    }
    survey(image);
    image->fingerprint = fingerprint(image);
    return image;
}

struct image *image_map(int fd, uint64_t offset, const char *path, struct error *error) {
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size <= offset) {
        error_set(error, "%s is empty, and not an ELF file", path);
        return NULL;
    }
    size_t size = (size_t)((uint64_t)status.st_size - offset);
    /* Writable, because libelf rewrites the header of a section that it decompresses. */
    void *bytes = file_map(fd, offset, size);
    if (!bytes) {
        error_from_errno(error, "cannot read %s", path);
        return NULL;
    }
    struct image start = {.bytes = bytes, .size = size, .is_mapped = true};
    start.archive_offset = offset;
    return begin(start, path, error);
}

struct image *image_from_bytes(void *bytes, size_t size, const char *path, struct error *error) {
    return begin((struct image){.bytes = bytes, .size = size}, path, error);
}

struct image *image_of_vdso(void) {
#if UINTPTR_MAX == UINT64_MAX
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
#else
    const Elf32_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
#endif
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return image_from_bytes(memory_copy(header, size), size, "[vdso]", NULL);
}

struct image *image_of_mini_debug_info(const struct image *image) {
    Elf_Data *data = image_section_data(image, ".gnu_debugdata");
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!data || lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG_INFO, 0) != LZMA_OK)
        return NULL;
    stream.next_in = data->d_buf;
    stream.avail_in = data->d_size;
    struct buffer plain = {0};
    lzma_ret status = LZMA_OK;
    while (status == LZMA_OK && plain.size < LARGEST_MINI_DEBUG_INFO) {
        stream.next_out = buffer_reserve(&plain, INFLATE_STEP);
        stream.avail_out = INFLATE_STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        plain.size += INFLATE_STEP - stream.avail_out;
    }
    lzma_end(&stream);
    return image_from_bytes(plain.bytes, status == LZMA_STREAM_END ? plain.size : 0, image->path,
                            NULL);
}

void image_free(struct image *image) {
    if (!image)
        return;
    elf_end(image->elf);
    if (image->is_mapped)
        munmap(image->bytes, image->size);
    else
        free(image->bytes);
    free(image->path);
    free(image->build_id);
    free(image);
}

static size_t significant_digits(const char *id) {
    size_t length = strnlen(id, BUILD_ID_DIGITS);
    while (length && id[length - 1] == '0')
        length--;
    return length;
}

bool build_id_equals(const char *a, const char *b) {
    size_t length = significant_digits(a);
    return strncasecmp(a, b, length) == 0 && length == significant_digits(b);
}

bool build_id_is_known(const char *id) {
    return significant_digits(id) > 0;
}
