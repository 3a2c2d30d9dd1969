#include "readers/text/lines.h"

#include <inttypes.h>
#include <string.h>

/* Room for a stack of a hundred thousand long names. */
enum {
    LONGEST_LINE_BYTES = 64 << 20,
    QUOTED_BYTES = 60,
    LINES_NAMED = 5
};

static void report_unread(struct lines *lines, struct line line) {
    findings *health = &lines->profile->health;
    if (health_count(health, "unreadable-lines") < LINES_NAMED)
        health_add(health, "unreadable-lines", SEVERITY_LOSS, 1,
                   "Line %" PRId64 " was left out, because it is not %s: '%.*s'", lines->number,
                   lines->expected, (int)MIN(line.length, QUOTED_BYTES), line.text);
    else
        health_add(health, "unreadable-lines", SEVERITY_LOSS, 1,
                   "Later lines were left out as well.");
}

static void deliver(struct lines *lines, const uint8_t *bytes, size_t size) {
    struct line line = {(const char *)bytes, size};
    lines->number++;
    if (line_starts_with(line, "\xef\xbb\xbf"))
        line = (struct line){line.text + 3, size - 3};
    while (line.length && line_is_blank_at(line, line.length - 1))
        line.length--;
    if (!lines->take(lines->owner, line) && lines->profile)
        report_unread(lines, line);
}

/* A line ends in LF, CRLF or CR. `*feed` remembers the next LF, so that no byte is searched twice.
 */
static const uint8_t *find_ending(const uint8_t *at, const uint8_t *end, const uint8_t **feed) {
    if (!*feed || *feed < at) {
        *feed = memchr(at, '\n', (size_t)(end - at));
        *feed = *feed ? *feed : end;
    }
    const uint8_t *carriage_return = memchr(at, '\r', (size_t)(*feed - at));
    return carriage_return ? carriage_return : *feed;
}

bool lines_feed(struct lines *lines, const uint8_t *bytes, size_t size, struct error *error) {
    const uint8_t *feed = NULL;
    for (const uint8_t *at = bytes, *end = bytes + size; at < end;) {
        bool is_second_half = lines->follows_return && *at == '\n';
        lines->follows_return = false;
        if (is_second_half) {
            at++;
            continue;
        }
        const uint8_t *ending = find_ending(at, end, &feed);
        size_t length = (size_t)(ending - at);
        if (lines->partial.size + length > LONGEST_LINE_BYTES)
            return error_set(error, "line %" PRId64 " is longer than the limit of %d MiB",
                             lines->number + 1, LONGEST_LINE_BYTES >> 20);
        if (lines->partial.size || ending == end)
            buffer_append(&lines->partial, at, length);
        if (ending == end)
            break;
        if (lines->partial.size)
            lines_finish(lines);
        else
            deliver(lines, at, length);
        lines->follows_return = *ending == '\r';
        at = ending + 1;
    }
    return true;
}

void lines_finish(struct lines *lines) {
    if (lines->partial.size)
        deliver(lines, lines->partial.bytes, lines->partial.size);
    lines->partial.size = 0;
}

void lines_free(struct lines *lines) {
    buffer_free(&lines->partial);
}

bool lines_preview(const uint8_t *head, size_t size, bool is_all,
                   bool (*take)(void *owner, struct line line), void *owner) {
    if (memchr(head, '\0', size))
        return false;
    struct lines lines = {take, owner};
    lines_feed(&lines, head, size, NULL);
    if (is_all)
        lines_finish(&lines);
    lines_free(&lines);
    return true;
}

struct line line_trimmed(struct line line) {
    while (line.length && line_is_blank_at(line, 0))
        line = (struct line){line.text + 1, line.length - 1};
    while (line.length && line_is_blank_at(line, line.length - 1))
        line.length--;
    return line;
}

struct line line_take_last_word(struct line *line) {
    size_t start = line->length;
    while (start && !line_is_blank_at(*line, start - 1))
        start--;
    struct line word = {line->text + start, line->length - start};
    *line = line_trimmed((struct line){line->text, start});
    return word;
}

struct line line_take_first_word(struct line *line) {
    struct line word = {line->text, 0};
    while (word.length < line->length && !line_is_blank_at(*line, word.length))
        word.length++;
    *line = line_trimmed((struct line){line->text + word.length, line->length - word.length});
    return word;
}

bool line_starts_with(struct line line, const char *prefix) {
    size_t length = strlen(prefix);
    return line.length >= length && memcmp(line.text, prefix, length) == 0;
}

bool line_ends_with(struct line line, const char *suffix) {
    size_t length = strlen(suffix);
    return line.length >= length && memcmp(line.text + line.length - length, suffix, length) == 0;
}

bool line_to_number(struct line word, unsigned base, uint64_t *number) {
    uint64_t sum = 0;
    for (size_t i = 0; i < word.length; i++) {
        unsigned character = (unsigned char)word.text[i];
        unsigned digit = character <= '9'   ? character - '0'
                         : character >= 'A' ? (character | 0x20) - 'a' + 10
                                            : base;
        if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    if (word.length)
        *number = sum;
    return word.length > 0;
}

bool line_looks_like_java(struct line name) {
    size_t dots = 0;
    for (size_t i = 0; i < name.length; i++) {
        if (strchr(":/ *+", name.text[i]))
            return false;
        dots += name.text[i] == '.';
    }
    return dots >= 2 && !(name.text[name.length - 2] == '.' && name.text[name.length - 1] <= '9');
}
