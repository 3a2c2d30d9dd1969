/* Untrusted names made safe for where they are shown. Input is UTF-8, whatever the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

/* Returns the character at `*text`, which must not be the NUL, and steps past it. A control
 * character, a direction override or a byte that is not UTF-8 comes back as '?'. */
uint32_t text_next_printable(const char **text);
/* Terminal cells for one character that text_next_printable() returned. */
int text_character_width(uint32_t character);
/* Terminal cells that the text takes once it is made printable. */
int text_width(const char *text);

void text_append_printable(struct buffer *out, const char *text);
/* The same, but keeps line breaks, for messages. */
void text_append_printable_lines(struct buffer *out, const char *text);
/* The same within `width` cells; a text that was cut ends in "..". Returns the cells used. */
int text_append_fitted(struct buffer *out, const char *text, int width);
/* The same, starting at `column` and broken between words before `width`, unless that is 0. */
void text_append_wrapped(struct buffer *out, const char *text, int column, int indent, int width);
/* Replaces only what is not UTF-8, with U+FFFD, for formats that escape the rest themselves. */
void text_append_valid_utf8(struct buffer *out, const char *text);
/* One word for a POSIX shell, in quotes only where it needs them. */
void text_append_shell_word(struct buffer *out, const char *word);
void text_append_hex(struct buffer *out, const uint8_t *bytes, size_t size);

/* Declares `line`, which points at each line of a text in turn, and ends at a line break or NUL. */
#define text_each_line(line, text)                                                                 \
    for (const char *line = (text); *(line); (line) = text_next_line(line))
size_t text_line_length(const char *line);
const char *text_next_line(const char *line);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_base_name(const char *path);
/* Edits between two short words, ignoring case, for "did you mean". */
int text_distance(const char *a, const char *b);
