#include "symbols/elf_symbols.h"

#include <string.h>

#include "base/map.h"
#include "base/text.h"

/* A symbol section and its names. */
struct symbol_section {
    Elf_Data *symbols;
    Elf *elf;
    size_t names_index;
};

static struct symbol_section open_symbols(Elf *elf, Elf_Scn *section) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return (struct symbol_section){0};
    return (struct symbol_section){elf_getdata(section, NULL), elf, header.sh_link};
}

static const char *name_of(const struct symbol_section *section, const GElf_Sym *symbol) {
    const char *name = elf_strptr(section->elf, section->names_index, symbol->st_name);
    return name ? name : "";
}

/* Assembly often leaves its labels without a type. ARM's "$x" and "$d" only mark code and data. */
static bool is_function(const GElf_Sym *symbol, const char *name) {
    int type = GELF_ST_TYPE(symbol->st_info), visibility = GELF_ST_VISIBILITY(symbol->st_other);
    if (type == STT_NOTYPE)
        return name[0] != '$' && !text_starts_with(name, ".L") && visibility != STV_HIDDEN &&
               visibility != STV_INTERNAL;
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static void add_symbol(struct symbol_table *table, const struct image *image, const GElf_Sym *entry,
                       const char *name) {
    GElf_Shdr home;
    if (!*name || entry->st_shndx == SHN_UNDEF || !is_function(entry, name) ||
        !gelf_getshdr(elf_getscn(image->elf, entry->st_shndx), &home) ||
        !(home.sh_flags & SHF_EXECINSTR))
        return;
    uint64_t thumb_bit = image->header.e_machine == EM_ARM;
    uint64_t start = entry->st_value & ~thumb_bit;
    int binding = GELF_ST_BIND(entry->st_info);
    struct symbol symbol = {
        .start = start,
        .end = entry->st_size ? start + entry->st_size : home.sh_addr + home.sh_size,
        .name = name,
        .binding = binding == STB_WEAK     ? SYMBOL_WEAK
                   : binding == STB_GLOBAL ? SYMBOL_GLOBAL
                                           : SYMBOL_LOCAL,
        .is_sized = entry->st_size != 0,
    };
    if (symbol.end > symbol.start)
        vector_push(&table->symbols, symbol);
}

void elf_symbols_add(struct symbol_table *table, const struct image *image,
                     GElf_Word section_type) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != section_type)
            continue;
        struct symbol_section symbols = open_symbols(image->elf, section);
        GElf_Sym entry;
        for (int i = 1; gelf_getsym(symbols.symbols, i, &entry); i++) {
            /* Without the full table, whatever follows an export of no size is unknown. */
            if (section_type == SHT_DYNSYM && !entry.st_size)
                entry.st_size = 1;
            add_symbol(table, image, &entry, name_of(&symbols, &entry));
        }
        return;
    }
}

/* The functions that the dynamic linker writes into the slots of the global offset table. */
struct imports {
    VECTOR(const char *) names;
    struct map by_slot;   /* index + 1 */
    vector_u32 plt_order; /* indexes, as .rel.plt lists them */
};

static bool read_relocation(Elf_Data *data, GElf_Word type, int index, GElf_Rela *relocation) {
    GElf_Rel plain;
    if (type == SHT_RELA)
        return gelf_getrela(data, index, relocation);
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static void read_imports(struct imports *imports, const struct symbol_table *table,
                         const struct image *image, Elf_Scn *section, const GElf_Shdr *header) {
    bool is_plt = text_ends_with(image_section_name(image, header), ".plt");
    struct symbol_section symbols =
        open_symbols(image->elf, elf_getscn(image->elf, header->sh_link));
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; read_relocation(data, header->sh_type, i, &relocation); i++) {
        int index = (int)GELF_R_SYM(relocation.r_info);
        if (!index && !is_plt)
            continue;
        GElf_Sym entry;
        const char *name = "";
        const struct symbol *resolver;
        if (index && gelf_getsym(symbols.symbols, index, &entry))
            name = name_of(&symbols, &entry);
        else if ((resolver = symbol_table_find(table, (uint64_t)relocation.r_addend)))
            name = resolver->name;
        if (is_plt)
            vector_push(&imports->plt_order, (uint32_t)imports->names.count);
        vector_push(&imports->names, name);
        map_put(&imports->by_slot, relocation.r_offset, (uint32_t)imports->names.count);
    }
}

static void add_stub(struct symbol_table *table, const char *name, uint64_t start, uint64_t size) {
    size_t length = strcspn(name, "@");
    if (!length)
        return;
    char *text = arena_allocate(&table->names, length + sizeof "@plt");
    memcpy(mempcpy(text, name, length), "@plt", sizeof "@plt");
    vector_push(&table->symbols, (struct symbol){start, start + size, text, SYMBOL_GLOBAL, true});
}

static uint32_t little_endian_at(const uint8_t *bytes) {
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* The slot of "[endbr64] [bnd] jmp *slot(%rip)", or 0. */
static uint64_t x86_64_slot(const uint8_t *code, size_t size, uint64_t address) {
    size_t at = little_endian_at(code) == 0xfa1e0ff3 ? 4 : 0;
    at += code[at] == 0xf2;
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    return address + at + 6 + (uint64_t)(int64_t)(int32_t)little_endian_at(code + at + 2);
}

/* The slot of "[bti c] adrp x16, page; ldr x17, [x16, offset]", or 0. */
static uint64_t aarch64_slot(const uint8_t *code, size_t size, uint64_t address) {
    size_t at = little_endian_at(code) == 0xd503245f ? 4 : 0;
    uint32_t adrp = little_endian_at(code + at), load = little_endian_at(code + at + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = (adrp >> 29 & 3) | (adrp >> 3 & 0x1ffffc);
    pages = (pages ^ 0x100000) - 0x100000;
    return ((address + at) & ~UINT64_C(0xfff)) + (pages << 12) + (load >> 10 & 0xfff) * 8;
}

/* Stubs are named by the slot that they jump through: their order is not always the table's. */
static void add_decoded_stubs(struct symbol_table *table, const struct imports *imports,
                              const struct image *image, const GElf_Shdr *header,
                              const Elf_Data *code) {
    bool is_x86 = image->header.e_machine == EM_X86_64;
    size_t size = is_x86 && header->sh_entsize == 8 ? 8 : 16;
    for (size_t at = 0; at + size <= code->d_size;) {
        uint64_t address = header->sh_addr + at;
        uint64_t slot =
            (is_x86 ? x86_64_slot : aarch64_slot)((const uint8_t *)code->d_buf + at, size, address);
        uint32_t import = map_get(&imports->by_slot, slot);
        if (import)
            add_stub(table, imports->names.items[import - 1], address, size);
        at += import || is_x86 ? size : 4;
    }
}

/* Elsewhere they follow a header in the table's order, which is believed if the sizes add up. */
static void add_ordered_stubs(struct symbol_table *table, const struct imports *imports,
                              const GElf_Shdr *header) {
    static const struct {
        uint64_t header_size, stub_size;
    } layouts[] = {{16, 16}, {32, 16}, {20, 12}};
    size_t count = imports->plt_order.count;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        uint64_t first = layouts[i].header_size, size = layouts[i].stub_size;
        if (header->sh_size != first + count * size)
            continue;
        for (size_t stub = 0; stub < count; stub++)
            add_stub(table, imports->names.items[imports->plt_order.items[stub]],
                     header->sh_addr + first + stub * size, size);
        return;
    }
}

bool elf_symbols_is_stub_section(const char *name) {
    return text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0;
}

void elf_symbols_add_stubs(struct symbol_table *table, const struct image *image) {
    struct imports imports = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
            (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
            read_imports(&imports, table, image, section, &header);
    GElf_Half machine = image->header.e_machine;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            !elf_symbols_is_stub_section(image_section_name(image, &header)))
            continue;
        Elf_Data *code = elf_getdata(section, NULL);
        if (!code || !code->d_buf || !imports.names.count)
            continue;
        if (machine == EM_X86_64 || machine == EM_AARCH64)
            add_decoded_stubs(table, &imports, image, &header, code);
        else if (strcmp(image_section_name(image, &header), ".plt") == 0)
            add_ordered_stubs(table, &imports, &header);
    }
    symbol_table_finish(table);
    vector_free(&imports.names);
    vector_free(&imports.plt_order);
    map_free(&imports.by_slot);
}
