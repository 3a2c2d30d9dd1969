/* Cuts text that arrives in pieces into lines, for the formats that are text. */
#pragma once

#include "base/buffer.h"
#include "readers/format.h"

/* A line without its ending, trailing blanks or a byte order mark. It does not end in a NUL. */
struct line {
    const char *text;
    size_t length;
};

struct lines {
    /* Returns false for a line that it cannot read, which becomes a finding. */
    bool (*take)(void *owner, struct line line);
    void *owner;
    struct profile *profile;
    const char *expected; /* what a line should be, for that finding */

    struct buffer partial;
    int64_t number;
    bool follows_return;
};

bool lines_feed(struct lines *lines, const uint8_t *bytes, size_t size, struct error *error);
/* Takes a last line that has no ending. */
void lines_finish(struct lines *lines);
void lines_free(struct lines *lines);

/* Shows the start of a file to `take`, for recognising it. Returns false when it is not text. */
bool lines_preview(const uint8_t *head, size_t size, bool is_all,
                   bool (*take)(void *owner, struct line line), void *owner);

static inline bool line_is_blank_at(struct line line, size_t index) {
    return line.text[index] == ' ' || line.text[index] == '\t';
}

struct line line_trimmed(struct line line);
/* Cuts the last word off the line, with the blanks before it, and returns the word. */
struct line line_take_last_word(struct line *line);
struct line line_take_first_word(struct line *line);
bool line_starts_with(struct line line, const char *prefix);
bool line_ends_with(struct line line, const char *suffix);
/* Digits alone, in base 10 or 16. */
bool line_to_number(struct line word, unsigned base, uint64_t *number);
/* Whether a name is "package.Class.method", so that a mapping should be tried on it. */
bool line_looks_like_java(struct line name);
