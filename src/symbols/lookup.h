/* Names a profile's frames from their files, a batch at a time:
 *
 *     while ((batch = lookup_collect(lookup, profile))) {     the profile's thread
 *         lookup_resolve(binaries, batch, cancel);            the binaries' thread
 *         lookup_apply(profile, batch);                       the profile's thread
 *     }
 *
 * Only one batch may be out at a time, and the binaries must last until it is applied. The profile
 * may grow meanwhile.
 *
 * A module with ADDRESSES_KERNEL is looked up in a vmlinux file only when its `load_bias` holds the
 * run-time address of _text. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "model/profile.h"
#include "symbols/binaries.h"

struct lookup;
struct lookup_batch;

/* Without `use_dwarf` there are no lines or inlined calls, only the symbol table's names. */
struct lookup *lookup_create(bool use_dwarf);
void lookup_free(struct lookup *lookup);

/* Copies the next work: new modules, then the hottest frames of those that have a file. Returns
 * NULL when there is none, by which time the modules' states and `missing-symbols` are current. */
struct lookup_batch *lookup_collect(struct lookup *lookup, struct profile *profile);
/* Touches only the batch and the binaries. Stops early once `*cancel` is set, if there is one. */
void lookup_resolve(struct binaries *binaries, struct lookup_batch *batch,
                    const atomic_bool *cancel);
/* Frees the batch. What was not resolved will be collected again. */
void lookup_apply(struct profile *profile, struct lookup_batch *batch);

/* Seeks every module again, after a path was added. A batch may be out. */
void lookup_retry(struct lookup *lookup, struct profile *profile);
/* The whole loop above, on one thread. */
void lookup_run(struct lookup *lookup, struct profile *profile, struct binaries *binaries);
