/* Deobfuscation packets, which give Java frames their names back. */
#pragma once

#include "model/profile.h"
#include "proto/trace.pb-c.h"

struct deobfuscation {
    struct profile *profile;
    VECTOR(struct renaming) renamings;
    struct map newest; /* by obfuscated "class" or "class.method", its last renaming; index + 1 */
    size_t checked_frame_count;
};

void deobfuscation_read(struct deobfuscation *names, const Trace__Deobfuscation *mapping);
/* Renames the frames that are new, or all of them after a new packet. */
void deobfuscation_settle(struct deobfuscation *names);
void deobfuscation_free(struct deobfuscation *names);
