/* The ELF file that a gmon.out belongs to, which alone can name its addresses. */
#pragma once

#include "readers/format.h"
#include "symbols/binary.h"

/* The first ELF file given to --symbols, or its unstripped twin in an ndk-build tree. The error
 * says which file is needed. */
struct binary *gmon_find_program(const struct read_context *context, struct error *error);
