/* Expands a gzip or zstd stream that arrives in pieces. Several members may follow one another. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    UNWRAP_MAGIC_BYTES = 4
};

struct unwrap;

/* NULL when the bytes start neither kind of stream. */
struct unwrap *unwrap_open(const uint8_t *head, size_t size);
void unwrap_close(struct unwrap *unwrap);

enum unwrap_result {
    UNWRAP_PIECE,
    UNWRAP_NEEDS_INPUT,
    UNWRAP_DAMAGED,
    UNWRAP_TOO_LARGE,
};

/* The bytes must stay until unwrap_next() has asked for more. */
void unwrap_give(struct unwrap *unwrap, const uint8_t *bytes, size_t size);
/* A piece is valid until the next call. */
enum unwrap_result unwrap_next(struct unwrap *unwrap, const uint8_t **piece, size_t *size,
                               struct error *error);
/* Whether the input so far ends inside a member. */
bool unwrap_is_cut(const struct unwrap *unwrap);
