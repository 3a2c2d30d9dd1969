/* One libFuzzer program for every parser: `fuzzer --target=NAME [libFuzzer's options]`. It works in
 * the folder that HOME names, which holds what seeds.py puts in `files`. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "readers/format.h"

struct fuzz_target;

struct fuzz_input {
    const uint8_t *bytes;
    size_t size;
    const struct fuzz_target *target;
    uint64_t dice;    /* seeded from the bytes, so an input always makes the same choices */
    bool is_thorough; /* --thorough: every use is made of what was read, not just a few */
};

struct fuzz_target {
    const char *name;
    void (*run)(struct fuzz_input *input);
    const struct format *format; /* inputs of other formats are passed over */
    /* Of a protobuf format: the whole input, or each of its fields when `is_framed`. */
    const ProtobufCMessageDescriptor *schema;
    bool is_framed;
};

/* A number below `bound`, which is not 0. */
uint64_t fuzz_roll(uint64_t *dice, uint64_t bound);
/* Makes `path` hold the input, and returns `path`. */
const char *fuzz_write(const struct fuzz_input *input, const char *path);
/* Reads all of a text, so that the sanitizers check it. Takes NULL. */
void fuzz_touch(const char *text);

/* Changes the bytes in place, and returns their new size. */
size_t fuzz_mutate(const struct fuzz_target *target, uint8_t *bytes, size_t size, size_t most,
                   uint64_t dice);

void fuzz_profile(struct fuzz_input *input);
void fuzz_elf(struct fuzz_input *input);
void fuzz_apk(struct fuzz_input *input);
void fuzz_unwinder(struct fuzz_input *input);
void fuzz_mapping(struct fuzz_input *input);
void fuzz_names(struct fuzz_input *input);
void fuzz_jit_map(struct fuzz_input *input);
void fuzz_config(struct fuzz_input *input);
void fuzz_spec(struct fuzz_input *input);
void fuzz_theme(struct fuzz_input *input);
void fuzz_settings(struct fuzz_input *input);
void fuzz_adb_wire(struct fuzz_input *input);
void fuzz_adb_server(struct fuzz_input *input);
void fuzz_adb_shell(struct fuzz_input *input);
