/* Quantities as people read and type them. A unit is "bytes", "ns", "count" or a file's own word.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Returned by value, so that `units_format(...).text` can be an argument. */
struct quantity {
    char text[48];
};

/* "ns" for "nanoseconds"; any other unit as it is. */
const char *units_usual_name(const char *unit);

/* "48.2 MiB", "1.25 ms", "12,345". */
struct quantity units_format(int64_t value, const char *unit);
/* The same with "+" before a positive value. */
struct quantity units_format_change(int64_t value, const char *unit);
/* "64.2%"; "0.0%" of a whole that is zero. */
struct quantity units_format_share(int64_t part, int64_t whole);

/* "10s", "1.5 ms", "2m". Only zero may lack the unit. */
bool units_parse_duration(const char *text, int64_t *duration_ns, struct error *error);
/* "4096", "4k", "8 MiB". Every multiple is binary. */
bool units_parse_bytes(const char *text, int64_t *bytes, struct error *error);
/* A whole decimal number from `least` to `most`. */
bool units_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value,
                         struct error *error);
