/* The functions that an ELF file names. Their names stay in the image. */
#pragma once

#include "symbols/image.h"
#include "symbols/table.h"

/* Pushes those of the SHT_SYMTAB or the SHT_DYNSYM section. */
void elf_symbols_add(struct symbol_table *table, const struct image *image, GElf_Word section_type);
/* Adds "NAME@plt" for each stub to a finished table, and leaves it finished. */
void elf_symbols_add_stubs(struct symbol_table *table, const struct image *image);
bool elf_symbols_is_stub_section(const char *name);
