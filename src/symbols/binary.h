/* A program or library, along with its separate debug file. It belongs to the `binaries` that
 * opened it, and to that one's thread. Nothing in it is parsed until it is needed.
 * Addresses are the ELF file's virtual ones. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/table.h"

/* The ELF machine that stacktop itself was built for. */
#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#elif defined(__i386__)
#define HOST_MACHINE EM_386
#elif defined(__arm__)
#define HOST_MACHINE EM_ARM
#else
#define HOST_MACHINE EM_NONE
#endif

struct binary;

struct binary_facts {
    const char *path;     /* of the file that has the best names */
    const char *build_id; /* lower-case hex; "" when there is none */
    uint16_t machine;     /* EM_X86_64 and so on */
    bool is_64_bit, is_big_endian;
    bool is_relocatable; /* a library or a position-independent program */
    bool is_stripped;    /* it names only what it exports */
    bool has_dwarf;
    uint64_t image_start;          /* of the lowest segment */
    uint64_t code_start, code_end; /* of the executable segments */
    uint64_t code_alignment;
    /* Where the ELF file starts within an APK that stores it uncompressed; else 0. */
    uint64_t archive_offset;
};

/* A function and a place in it. The texts last as long as the binary, and are never NULL. */
struct code_place {
    const char *name, *file;
    uint32_t line;
};

typedef VECTOR(struct code_place) code_places;

const struct binary_facts *binary_facts(const struct binary *binary);
/* Fails when no segment holds the offset, which counts from the start of the ELF file. */
bool binary_address_of_offset(const struct binary *binary, uint64_t offset, uint64_t *address);
/* What to subtract from the addresses of an executable mapping of the file. */
uint64_t binary_mapping_bias(const struct binary *binary, uint64_t start, uint64_t file_offset);

/* The functions and PLT stubs, without Thumb bits. */
const struct symbol_table *binary_symbols(struct binary *binary);
/* From the symbol table alone; NULL when it has no name for the address. */
const char *binary_symbol_name(struct binary *binary, uint64_t address);
/* Appends the function at the address, then those inlined into it, each with its line. Returns
 * how many; 0 when nothing is known. */
size_t binary_describe(struct binary *binary, uint64_t address, code_places *places);
