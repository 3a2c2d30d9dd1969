/* libdw sizes an array by any register number that call frame information names, up to 2 GB, and
 * copies it for each state that is remembered. A guard looks at the instructions before it does. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/dwarf_cursor.h"
#include "symbols/image.h"
#include "symbols/span.h"

/* It owns nothing. */
struct frame_guard {
    Dwarf_CFI *cfi; /* or NULL */
    const struct image *image;
    Elf_Data entries;
    bool is_eh_frame, is_refused;
    /* With .eh_frame_hdr's table, an entry is checked when it is used. Else all are, at once. */
    struct dwarf_cursor table;
    uint8_t table_encoding;
    size_t table_count;
    uint64_t table_address, entries_address;
    size_t allowed[512]; /* rows of the table that passed lately, each + 1 */
};

struct frame_guard frame_guard_for_eh_frame(Dwarf_CFI *cfi, const struct image *image);
struct frame_guard frame_guard_for_debug_frame(Dwarf_CFI *cfi, const struct image *image,
                                               struct span section);
/* What dwarf_cfi_addrframe() gives, for the caller to free. NULL when the address has no entry, or
 * one that is past the limits. */
Dwarf_Frame *frame_guard_find(struct frame_guard *guard, uint64_t address);
