/* Lines and inlined calls from DWARF. A compilation unit, and then a function, is parsed when an
 * address first hits it.
 */
#pragma once

#include "symbols/binary.h"
#include "symbols/frame_guard.h"
#include "symbols/image.h"

/* NULL when the image has nothing that libdw can read. */
struct debug_info *debug_info_open(struct image *image);
void debug_info_free(struct debug_info *info);

/* Appends the function at the address, then those inlined into it. */
void debug_info_describe(struct debug_info *info, uint64_t address, code_places *places);
/* The .debug_frame section, which may be empty. */
struct frame_guard *debug_info_frames(struct debug_info *info);
