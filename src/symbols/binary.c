#include "symbols/binary_parts.h"

#include <string.h>

#include "symbols/debug_info.h"
#include "symbols/elf_symbols.h"

enum {
    /* The dynamic loader's entry code has no unwind table, and is no longer than this. */
    ENTRY_CODE_BYTES = 96
};

struct segment {
    uint64_t address, offset, size;
    bool is_code;
};

struct binary {
    struct binary_facts facts;
    struct image *code, *names, *mini_debug_info;
    VECTOR(struct segment) segments;
    struct symbol_table symbols;
    bool has_read_symbols, has_opened_debug_info;
    struct debug_info *debug_info;
    struct frame_rules *frame_rules;
};

/* A file of debug data alone keeps its segments' addresses but not their offsets, which are
 * recovered by packing the segments as a linker does. */
static uint64_t packed_offset(const struct binary *binary, const GElf_Phdr *header) {
    uint64_t end = 0, alignment = MAX(header->p_align, 1);
    if (binary->segments.count)
        end = vector_last(&binary->segments).offset + vector_last(&binary->segments).size;
    return end + (header->p_vaddr - end) % alignment;
}

static void read_segments(struct binary *binary) {
    struct binary_facts *facts = &binary->facts;
    bool has_code = binary->code->has_code;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(binary->code->elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        struct segment segment = {
            .address = header.p_vaddr,
            .offset = has_code ? header.p_offset : packed_offset(binary, &header),
            .size = has_code ? header.p_filesz : header.p_memsz,
            .is_code = header.p_flags & PF_X,
        };
        if (!binary->segments.count)
            facts->image_start = segment.address;
        vector_push(&binary->segments, segment);
        if (segment.is_code && !facts->code_end) {
            facts->code_start = segment.address;
            facts->code_alignment = header.p_align;
        }
        if (segment.is_code)
            facts->code_end = segment.address + header.p_memsz;
    }
}

struct binary *binary_create(struct image *code, struct image *names) {
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    binary->code = code;
    binary->names = names;
    binary->facts = (struct binary_facts){
        .path = names->path,
        .build_id = code->build_id,
        .machine = code->header.e_machine,
        .is_64_bit = code->header.e_ident[EI_CLASS] == ELFCLASS64,
        .is_big_endian = code->header.e_ident[EI_DATA] == ELFDATA2MSB,
        .is_relocatable = code->header.e_type == ET_DYN,
        .is_stripped = !code->has_symbols && !names->has_symbols && !names->has_dwarf &&
                       !image_section_data(code, ".gnu_debugdata"),
        .has_dwarf = names->has_dwarf,
        .archive_offset = code->archive_offset,
    };
    read_segments(binary);
    return binary;
}

bool binary_is_made_of(const struct binary *binary, const struct image *code,
                       const struct image *names) {
    return binary->code == code && binary->names == names;
}

bool binary_was_overwritten(const struct binary *binary) {
    return image_was_overwritten(binary->code) || image_was_overwritten(binary->names);
}

void binary_free(struct binary *binary) {
    frame_rules_free(binary->frame_rules);
    debug_info_free(binary->debug_info);
    symbol_table_free(&binary->symbols);
    image_free(binary->mini_debug_info);
    vector_free(&binary->segments);
    free(binary);
}

const struct binary_facts *binary_facts(const struct binary *binary) {
    return &binary->facts;
}

bool binary_address_of_offset(const struct binary *binary, uint64_t offset, uint64_t *address) {
    vector_each (segment, &binary->segments) {
        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

uint64_t binary_mapping_bias(const struct binary *binary, uint64_t start, uint64_t file_offset) {
    /* A mapping starts on a page, which with lld is before its segment and within another. */
    vector_each (segment, &binary->segments)
        if (segment->is_code && file_offset < segment->offset + segment->size)
            return start - file_offset + segment->offset - segment->address;
    return start - file_offset;
}

static const struct image *mini_debug_info(struct binary *binary) {
    if (!binary->mini_debug_info)
        binary->mini_debug_info = image_of_mini_debug_info(binary->code);
    return binary->mini_debug_info;
}

const struct symbol_table *binary_symbols(struct binary *binary) {
    struct symbol_table *table = &binary->symbols;
    if (binary->has_read_symbols)
        return table;
    binary->has_read_symbols = true;
    const struct image *full = binary->names->has_symbols ? binary->names : binary->code;
    if (!full->has_symbols)
        full = mini_debug_info(binary);
    if (full)
        elf_symbols_add(table, full, SHT_SYMTAB);
    elf_symbols_add(table, binary->code, SHT_DYNSYM);
    symbol_table_finish(table);
    elf_symbols_add_stubs(table, binary->code);
    return table;
}

const char *binary_symbol_name(struct binary *binary, uint64_t address) {
    const struct symbol *symbol = symbol_table_find(binary_symbols(binary), address);
    return symbol ? symbol->name : NULL;
}

static struct debug_info *debug_info(struct binary *binary) {
    if (!binary->has_opened_debug_info)
        binary->debug_info = debug_info_open(binary->names);
    binary->has_opened_debug_info = true;
    return binary->debug_info;
}

size_t binary_describe(struct binary *binary, uint64_t address, code_places *places) {
    size_t first = places->count;
    if (binary->facts.has_dwarf && debug_info(binary))
        debug_info_describe(binary->debug_info, address, places);
    /* The symbol table names the real function, so that it is the same with and without DWARF. */
    const char *name = binary_symbol_name(binary, address);
    if (name && places->count == first)
        vector_push(places, (struct code_place){name, "", 0});
    else if (name)
        places->items[first].name = name;
    return places->count - first;
}

static bool has_code_at(const struct binary *binary, uint64_t address, const char *code,
                        size_t size) {
    const struct image *image = binary->code;
    vector_each (segment, &binary->segments) {
        uint64_t offset = address - segment->address + segment->offset;
        if (address - segment->address < segment->size && offset <= image->size - size)
            return image->has_code && memcmp((const char *)image->bytes + offset, code, size) == 0;
    }
    return false;
}

/* Whether aarch64's "mov x8, #139; svc #0" is about to run, or to be returned to. */
static bool is_signal_return(const struct binary *binary, uint64_t address) {
    return binary->facts.machine == EM_AARCH64 &&
           has_code_at(binary, (address + 1) & ~UINT64_C(3), "\x68\x11\x80\xd2\x01\0\0\xd4", 8);
}

/* What lazy binding has pushed by this point of .plt, whose first entry calls the linker. */
static int32_t pushed_in_plt(const struct binary *binary, uint64_t address, uint64_t offset) {
    if (binary->facts.machine == EM_AARCH64)
        return offset > 0 && offset < 32 ? 16 : 0;
    if (binary->facts.machine != EM_X86_64)
        return 0;
    if (offset < 16)
        return offset ? 16 : 8;
    return has_code_at(binary, address, "\xe9", 1) ? 8 : 0;
}

/* lld writes no unwind table for its stubs. */
static struct frame_rule stub_rule(const struct binary *binary, uint64_t address) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->code->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        const char *name = image_section_name(binary->code, &header);
        if (strcmp(name, ".plt") == 0)
            return (struct frame_rule){
                RULE_NO_FRAME,
                .cfa_offset = pushed_in_plt(binary, address, address - header.sh_addr)};
        if (elf_symbols_is_stub_section(name))
            return (struct frame_rule){RULE_NO_FRAME};
    }
    return (struct frame_rule){RULE_NONE};
}

static struct frame_rules *frame_rules(struct binary *binary) {
    if (!binary->frame_rules)
        binary->frame_rules = frame_rules_create(binary->code);
    return binary->frame_rules;
}

static bool has_debug_frame(const struct image *image) {
    GElf_Shdr header;
    return image_section(image, ".debug_frame", &header) ||
           image_section(image, ".zdebug_frame", &header);
}

static struct frame_rule derive_frame_rule(struct binary *binary, uint64_t address) {
    if (is_signal_return(binary, address))
        return (struct frame_rule){.kind = RULE_SIGNAL_RETURN};
    struct frame_rule rule = frame_rules_derive(binary->frame_rules, NULL, address);
    if (rule.kind == RULE_NONE && has_debug_frame(binary->names) && debug_info(binary))
        rule =
            frame_rules_derive(binary->frame_rules, debug_info_frames(binary->debug_info), address);
    uint64_t entry = binary->code->header.e_entry & ~UINT64_C(1);
    if (rule.kind == RULE_NONE)
        rule = stub_rule(binary, address);
    if (rule.kind == RULE_NONE && entry && address - entry < ENTRY_CODE_BYTES)
        rule.kind = RULE_OUTERMOST;
    return rule;
}

const struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t address) {
    const struct frame_rule *known = frame_rules_recall(frame_rules(binary), address);
    if (known)
        return known;
    return frame_rules_remember(binary->frame_rules, address, derive_frame_rule(binary, address));
}
