/* Names for kernel addresses from the running kernel. Listing its symbols takes the kernel longer
 * than most recordings take to load, so another thread asks for them meanwhile. */
#pragma once

#include <pthread.h>

#include "model/profile.h"
#include "readers/perf/host.h"
#include "symbols/table.h"

#define KERNEL_PATH "[kernel.kallsyms]"

/* Zeroed is empty. */
struct kernel_names {
    /* What the recording says: the kernel's code, and where a symbol such as _text was. */
    uint64_t start, size, landmark_address;
    string_id landmark, build_id;

    bool is_started, is_reading, is_read;
    pthread_t reader;
    struct symbol_table symbols;
    struct error error;
    bool is_same_boot, is_same_build;
    uint64_t shift; /* from a recorded address to today's */
    vector_u32 unnamed_frames;
};

void kernel_start_reading(struct kernel_names *kernel);
/* For a live capture; waits for the symbols. Notes in `module` whether there are any. */
const char *kernel_name_now(struct kernel_names *kernel, struct profile *profile, module_id module,
                            uint64_t address);
/* For a recording: remembers a new frame for kernel_name_frames(). */
void kernel_name_later(struct kernel_names *kernel, struct profile *profile,
                       const struct provenance *provenance, frame_id frame);
/* Names them if this kernel is the recorded one. Without `may_wait`, only if that is quick. */
void kernel_name_frames(struct kernel_names *kernel, struct profile *profile,
                        const struct provenance *provenance, bool may_wait);
void kernel_free(struct kernel_names *kernel);
