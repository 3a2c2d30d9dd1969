#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

static uint32_t next_character(const char **text) {
    const uint8_t *bytes = (const uint8_t *)*text;
    ucs4_t character = *bytes;
    int length = character < 0x80 ? 1 : u8_strmbtouc(&character, bytes);
    *text += MAX(length, 1);
    return length > 0 ? character : REPLACEMENT_CHARACTER;
}

static void append_character(struct buffer *out, uint32_t character) {
    out->size += (size_t)u8_uctomb(buffer_reserve(out, 4), character, 4);
}

uint32_t text_next_printable(const char **text) {
    uint32_t c = next_character(text);
    bool is_control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool moves_text = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return is_control || moves_text || (c >= REPLACEMENT_CHARACTER && c <= 0xffff) ? '?' : c;
}

int text_character_width(uint32_t character) {
    return character < 0x80 ? 1 : MAX(uc_width(character, "UTF-8"), 0);
}

int text_width(const char *text) {
    int width = 0;
    while (*text)
        width += text_character_width(text_next_printable(&text));
    return width;
}

void text_append_printable(struct buffer *out, const char *text) {
    while (*text)
        append_character(out, text_next_printable(&text));
}

void text_append_printable_lines(struct buffer *out, const char *text) {
    while (*text)
        append_character(out, *text == '\n' ? (uint32_t)*text++ : text_next_printable(&text));
}

int text_append_fitted(struct buffer *out, const char *text, int width) {
    int dots = width > 3 && text_width(text) > width ? 2 : 0;
    int used = 0;
    while (*text) {
        uint32_t character = text_next_printable(&text);
        int cells = text_character_width(character);
        if (used + cells > width - dots)
            break;
        append_character(out, character);
        used += cells;
    }
    buffer_append(out, "..", (size_t)dots);
    return used + dots;
}

void text_append_valid_utf8(struct buffer *out, const char *text) {
    size_t length = strlen(text);
    if (!u8_check((const uint8_t *)text, length))
        buffer_append(out, text, length);
    else
        while (*text)
            append_character(out, next_character(&text));
}

void text_append_shell_word(struct buffer *out, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+.,/:@";
    if (*word && !word[strspn(word, plain)]) {
        buffer_append_text(out, word);
        return;
    }
    buffer_append_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append_text(out, "'\\''");
        else
            buffer_append_byte(out, (uint8_t)*word);
    }
    buffer_append_byte(out, '\'');
}

void text_append_hex(struct buffer *out, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        buffer_format(out, "%02x", bytes[i]);
}

size_t text_line_length(const char *line) {
    return strcspn(line, "\n");
}

const char *text_next_line(const char *line) {
    const char *end = strchrnul(line, '\n');
    return end + (*end != '\0');
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int text_distance(const char *a, const char *b) {
    enum {
        LONGEST = 64
    };
    int a_length = (int)strnlen(a, LONGEST), b_length = (int)strnlen(b, LONGEST);
    int row[LONGEST + 1] = {0};
    for (int j = 0; j <= b_length; j++)
        row[j] = j;
    for (int i = 1; i <= a_length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= b_length; j++) {
            bool differs = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
            int replaced = diagonal + differs;
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void text_append_wrapped(struct buffer *out, const char *text, int column, int indent, int width) {
    for (bool is_first = true; *(text += strspn(text, " ")); is_first = false) {
        char *word = memory_text_sized(text, strcspn(text, " "));
        int length = text_width(word);
        if (!is_first && width && column + 1 + length > width) {
            buffer_format(out, "\n%*s", indent, "");
            column = indent;
        } else if (!is_first) {
            buffer_append_byte(out, ' ');
            column++;
        }
        text_append_printable(out, word);
        column += length;
        text += strlen(word);
        free(word);
    }
}
