#include "symbols/frame_guard.h"

#include <dwarf.h>

#include "base/search.h"

enum {
    MOST_REGISTERS = 512, /* 32-bit Arm's reach 287 */
    MOST_REMEMBERED_STATES = 64,
    LONGEST_COMMON_ENTRY_BYTES = 1024, /* it is read again for each function that shares it */
    FORMAT_BITS = 0x07,
    BASE_BITS = 0x70,
};

static struct dwarf_cursor cursor_over(const struct frame_guard *guard, const uint8_t *start,
                                       const uint8_t *end) {
    return (struct dwarf_cursor){start, end, guard->image->header.e_ident[EI_DATA] == ELFDATA2MSB};
}

static size_t encoded_size(const struct frame_guard *guard, uint8_t encoding) {
    if (encoding & FORMAT_BITS)
        return (size_t)1 << ((encoding & FORMAT_BITS) - 1);
    return guard->image->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* The number as it is written, to which its encoding's base has yet to be added. */
static uint64_t take_encoded(const struct frame_guard *guard, struct dwarf_cursor *cursor,
                             uint8_t encoding) {
    if (encoding == DW_EH_PE_omit)
        return 0;
    if ((encoding & FORMAT_BITS) == DW_EH_PE_uleb128)
        return take_leb128(cursor, encoding & DW_EH_PE_signed);
    size_t size = MIN(encoded_size(guard, encoding), sizeof(uint64_t));
    uint64_t sign = encoding & DW_EH_PE_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    return (take_number(cursor, size) ^ sign) - sign;
}

/* r: a register that gets a rule; n: another LEB128; b: a block; a: an address; a digit: bytes. */
static const char *operands_of(uint8_t opcode) {
    static const char *const operands[DW_CFA_advance_loc] = {
        [DW_CFA_set_loc] = "a",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_MIPS_advance_loc8] = "8",
        [DW_CFA_offset_extended] = "rn",
        [DW_CFA_offset_extended_sf] = "rn",
        [DW_CFA_GNU_negative_offset_extended] = "rn",
        [DW_CFA_val_offset] = "rn",
        [DW_CFA_val_offset_sf] = "rn",
        [DW_CFA_register] = "rn",
        [DW_CFA_restore_extended] = "r",
        [DW_CFA_undefined] = "r",
        [DW_CFA_same_value] = "r",
        [DW_CFA_expression] = "rb",
        [DW_CFA_val_expression] = "rb",
        [DW_CFA_def_cfa] = "nn",
        [DW_CFA_def_cfa_sf] = "nn",
        [DW_CFA_def_cfa_register] = "n",
        [DW_CFA_def_cfa_offset] = "n",
        [DW_CFA_def_cfa_offset_sf] = "n",
        [DW_CFA_def_cfa_expression] = "b",
        [DW_CFA_GNU_args_size] = "n",
    };
    if (opcode < COUNT_OF(operands))
        return operands[opcode] ? operands[opcode] : "";
    return opcode >= DW_CFA_offset && opcode < DW_CFA_restore ? "n" : "";
}

static bool are_modest(const struct frame_guard *guard, struct dwarf_cursor instructions,
                       uint8_t address_encoding) {
    for (int64_t states = 0; bytes_left(&instructions);) {
        uint8_t opcode = *instructions.at++;
        states += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
        if (states > MOST_REMEMBERED_STATES)
            return false;
        for (const char *operand = operands_of(opcode); *operand; operand++) {
            if (*operand == 'r' && take_leb128(&instructions, false) >= MOST_REGISTERS)
                return false;
            if (*operand == 'n')
                take_leb128(&instructions, false);
            else if (*operand == 'b')
                take_bytes(&instructions, take_leb128(&instructions, false));
            else if (*operand == 'a')
                take_encoded(guard, &instructions, address_encoding);
            else if (*operand != 'r')
                take_bytes(&instructions, (uint64_t)(*operand - '0'));
        }
    }
    return true;
}

static uint8_t address_encoding_of(const struct frame_guard *guard, const Dwarf_CIE *common) {
    uint8_t encoding = DW_EH_PE_absptr;
    if (!common->augmentation_data)
        return encoding;
    struct dwarf_cursor data =
        cursor_over(guard, common->augmentation_data, common->initial_instructions_end);
    for (const char *letter = common->augmentation; *letter; letter++) {
        if (*letter == 'R')
            encoding = (uint8_t)take_number(&data, 1);
        else if (*letter == 'L')
            take_number(&data, 1);
        else if (*letter == 'P')
            take_encoded(guard, &data, (uint8_t)take_number(&data, 1));
    }
    return encoding;
}

static int read_entry(struct frame_guard *guard, Dwarf_Off offset, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry) {
    return dwarf_next_cfi(guard->image->header.e_ident, &guard->entries, guard->is_eh_frame, offset,
                          next, entry);
}

static bool is_modest_function(struct frame_guard *guard, const Dwarf_FDE *function) {
    Dwarf_CFI_Entry entry;
    if (read_entry(guard, function->CIE_pointer, &(Dwarf_Off){0}, &entry) != 0 ||
        !dwarf_cfi_cie_p(&entry))
        return false;
    const Dwarf_CIE *common = &entry.cie;
    if ((const char *)common->initial_instructions_end - common->augmentation >
        LONGEST_COMMON_ENTRY_BYTES)
        return false;
    uint8_t encoding = address_encoding_of(guard, common);
    struct dwarf_cursor rest = cursor_over(guard, function->start, function->end);
    take_encoded(guard, &rest, encoding); /* the start of its code */
    take_encoded(guard, &rest, encoding); /* and the size */
    take_bytes(&rest, *common->augmentation == 'z' ? take_leb128(&rest, false)
                                                   : common->fde_augmentation_data_size);
    struct dwarf_cursor first =
        cursor_over(guard, common->initial_instructions, common->initial_instructions_end);
    return (encoding & BASE_BITS) != DW_EH_PE_aligned && are_modest(guard, first, encoding) &&
           are_modest(guard, rest, encoding);
}

static void check_all(struct frame_guard *guard) {
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0; !guard->is_refused; offset = next) {
        int status = read_entry(guard, offset, &next, &entry);
        if (status > 0 || next <= offset)
            return;
        if (status == 0 && !dwarf_cfi_cie_p(&entry))
            guard->is_refused = !is_modest_function(guard, &entry.fde);
    }
}

/* The table has pairs of the address of some code and that of its entry. */
static uint64_t table_number(const struct frame_guard *guard, size_t index) {
    bool is_wide = guard->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata8);
    struct dwarf_cursor cursor = guard->table;
    take_bytes(&cursor, index * (is_wide ? 8 : 4));
    return guard->table_address +
           (is_wide ? take_number(&cursor, 8) : (uint64_t)(int32_t)take_number(&cursor, 4));
}

/* Linkers write no other kind of table. In one that is out of order, two searches can differ. */
static bool is_usual_table(const struct frame_guard *guard) {
    if ((guard->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
         guard->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata8)) ||
        guard->table_count >
            bytes_left(&guard->table) / 2 / encoded_size(guard, guard->table_encoding))
        return false;
    for (uint64_t i = 0, last = 0; i < guard->table_count; i++) {
        uint64_t address = table_number(guard, 2 * i);
        if (address < last)
            return false;
        last = address;
    }
    return true;
}

/* Reads .eh_frame_hdr, and returns the address that it gives for .eh_frame. */
static uint64_t read_table(struct frame_guard *guard, const Elf_Data *data, uint64_t address) {
    if (!data || !data->d_buf)
        return 0;
    const uint8_t *start = data->d_buf;
    struct dwarf_cursor cursor = cursor_over(guard, start, start + data->d_size);
    take_number(&cursor, 1); /* the version */
    uint8_t pointer_encoding = (uint8_t)take_number(&cursor, 1);
    uint8_t count_encoding = (uint8_t)take_number(&cursor, 1);
    guard->table_encoding = (uint8_t)take_number(&cursor, 1);
    guard->table_address = address;
    uint64_t pointer = address + (uint64_t)(cursor.at - start);
    pointer += take_encoded(guard, &cursor, pointer_encoding);
    guard->table_count = take_encoded(guard, &cursor, count_encoding);
    guard->table = cursor;
    guard->is_refused = pointer_encoding >> 4 != DW_EH_PE_pcrel >> 4 ||
                        (guard->table_count && (count_encoding >> 4 || !is_usual_table(guard)));
    return pointer;
}

/* As libdw does, this heeds a table only if it comes first and points at the section. */
static bool find_by_sections(struct frame_guard *guard) {
    GElf_Shdr header, table_header;
    Elf_Scn *entries = image_section(guard->image, ".eh_frame", &header);
    Elf_Scn *table = image_section(guard->image, ".eh_frame_hdr", &table_header);
    const Elf_Data *data = entries ? elf_rawdata(entries, NULL) : NULL;
    if (!data || !data->d_buf)
        return false;
    guard->entries = *data;
    guard->entries_address = header.sh_addr;
    if (table && elf_ndxscn(table) < elf_ndxscn(entries) &&
        read_table(guard, elf_rawdata(table, NULL), table_header.sh_addr) != header.sh_addr)
        guard->table_count = 0;
    return true;
}

static bool find_by_segments(struct frame_guard *guard) {
    const struct image *image = guard->image;
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
        if (!gelf_getphdr(image->elf, i, &segment))
            return false;
    guard->entries_address = read_table(
        guard,
        elf_getdata_rawchunk(image->elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE),
        segment.p_vaddr);
    uint64_t offset = guard->entries_address - segment.p_vaddr + segment.p_offset;
    if (offset < image->size)
        guard->entries = (Elf_Data){(char *)image->bytes + offset, .d_size = image->size - offset};
    return offset < image->size;
}

struct frame_guard frame_guard_for_eh_frame(Dwarf_CFI *cfi, const struct image *image) {
    struct frame_guard guard = {cfi, image, .is_eh_frame = true};
    if (!cfi || (!find_by_sections(&guard) && !find_by_segments(&guard)))
        guard.is_refused = true;
    if (!guard.table_count)
        check_all(&guard);
    return guard;
}

struct frame_guard frame_guard_for_debug_frame(Dwarf_CFI *cfi, const struct image *image,
                                               struct span section) {
    struct frame_guard guard = {cfi,
                                image,
                                {(void *)section.text, .d_size = section.size},
                                .is_refused = !cfi || !section.text};
    check_all(&guard);
    return guard;
}

static bool allows(struct frame_guard *guard, uint64_t address) {
    if (guard->is_refused || !guard->table_count)
        return !guard->is_refused;
    size_t next = search_first(i, guard->table_count, table_number(guard, 2 * i) > address);
    size_t *allowed = &guard->allowed[next % COUNT_OF(guard->allowed)];
    Dwarf_CFI_Entry entry;
    if (next && *allowed != next &&
        read_entry(guard, table_number(guard, 2 * next - 1) - guard->entries_address,
                   &(Dwarf_Off){0}, &entry) == 0 &&
        !dwarf_cfi_cie_p(&entry) && is_modest_function(guard, &entry.fde))
        *allowed = next;
    return next && *allowed == next;
}

Dwarf_Frame *frame_guard_find(struct frame_guard *guard, uint64_t address) {
    Dwarf_Frame *frame;
    return allows(guard, address) && dwarf_cfi_addrframe(guard->cfi, address, &frame) == 0 ? frame
                                                                                           : NULL;
}
