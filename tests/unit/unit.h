/* Unit tests on cmocka. `UNIT_TEST(name) { ... }` in any file of this folder adds one. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

void unit_register(const char *name, CMUnitTestFunction test);

#define UNIT_TEST(name)                                                                            \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void) {                               \
        unit_register(#name, name);                                                                \
    }                                                                                              \
    static void name(void **state)

/* A number below `limit` from a seeded generator, for property tests. */
uint64_t unit_random(uint64_t *seed, uint64_t limit);

/* A path in the source tree, or in the shared corpus, without which the test is skipped. Each is
 * valid until the next call. */
const char *unit_source_path(const char *relative);
const char *unit_corpus_path(const char *relative);
