/* Errors are values: a function that can fail takes `struct error *` last, fills it and returns
 * false or NULL. A message names the thing, the cause and the next step. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct error {
    char message[1024];
};

/* All return false, for `return error_set(...)`. `error` may be NULL. */
PRINTF_LIKE(2) bool error_set(struct error *error, const char *format, ...);
/* Adds ": " and the text of errno, which it leaves unchanged. */
PRINTF_LIKE(2) bool error_from_errno(struct error *error, const char *format, ...);
/* Puts context and ": " before the message that is already there. */
PRINTF_LIKE(2) bool error_prefix(struct error *error, const char *format, ...);
