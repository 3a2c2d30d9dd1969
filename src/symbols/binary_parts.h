/* What the rest of this folder needs of a binary. */
#pragma once

#include "symbols/binary.h"
#include "symbols/frame_rules.h"
#include "symbols/image.h"

/* The images, which may be the same one, must outlive it. */
struct binary *binary_create(struct image *code, struct image *names);
bool binary_is_made_of(const struct binary *binary, const struct image *code,
                       const struct image *names);
bool binary_was_overwritten(const struct binary *binary);
void binary_free(struct binary *binary);

/* How to find the caller from an address. The rule lasts as long as the binary. */
const struct frame_rule *binary_frame_rule(struct binary *binary, uint64_t address);
