/* Pieces of a text that is not ended by a NUL. Each `take` removes what it returns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
    const char *text;
    size_t size;
};

/* Without the line's end, be it LF or CRLF. */
struct span span_take_line(struct span *rest);
/* These two skip the blanks before what they take. The number may start with 0x. */
struct span span_take_word(struct span *rest);
bool span_take_hex(struct span *rest, uint64_t *value);
struct span span_trim(struct span span);
struct span span_without_byte_order_mark(struct span span);
