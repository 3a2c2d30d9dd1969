#include "symbols/span.h"

#include <ctype.h>
#include <string.h>

static bool is_blank(char character) {
    return character == ' ' || character == '\t' || character == '\r';
}

static struct span take(struct span *rest, size_t size) {
    struct span taken = {rest->text, size};
    rest->text += size;
    rest->size -= size;
    return taken;
}

struct span span_take_line(struct span *rest) {
    const char *end = memchr(rest->text, '\n', rest->size);
    struct span line = take(rest, end ? (size_t)(end - rest->text) : rest->size);
    take(rest, end != NULL);
    if (line.size && line.text[line.size - 1] == '\r')
        line.size--;
    return line;
}

struct span span_take_word(struct span *rest) {
    *rest = span_trim(*rest);
    size_t size = 0;
    while (size < rest->size && !is_blank(rest->text[size]))
        size++;
    return take(rest, size);
}

bool span_take_hex(struct span *rest, uint64_t *value) {
    struct span word = span_take_word(rest);
    if (word.size > 2 && word.text[0] == '0' && tolower((unsigned char)word.text[1]) == 'x')
        take(&word, 2);
    *value = 0;
    for (size_t i = 0; i < word.size; i++) {
        unsigned char digit = (unsigned char)word.text[i];
        if (!isxdigit(digit))
            return false;
        *value = *value << 4 | (unsigned)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return word.size && word.size <= 16;
}

struct span span_trim(struct span span) {
    while (span.size && is_blank(span.text[0]))
        take(&span, 1);
    while (span.size && is_blank(span.text[span.size - 1]))
        span.size--;
    return span;
}

struct span span_without_byte_order_mark(struct span span) {
    if (span.size >= 3 && !memcmp(span.text, "\xef\xbb\xbf", 3))
        take(&span, 3);
    return span;
}
