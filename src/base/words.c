#include "base/words.h"

#include <string.h>

#include "base/buffer.h"

static const char blanks[] = " \t\r\n";

/* Returns the quote that was left open, or 0. */
static char take_word(const char **line, struct buffer *word) {
    char quote = 0;
    const char *next = *line;
    for (; *next && (quote || !strchr(blanks, *next)); next++) {
        bool escapes =
            *next == '\\' && next[1] && (!quote || (quote == '"' && strchr("\"\\$`", next[1])));
        if (escapes)
            buffer_append_byte(word, (uint8_t) * ++next);
        else if (quote ? *next == quote : *next == '"' || *next == '\'')
            quote = (char)(quote ? 0 : *next);
        else
            buffer_append_byte(word, (uint8_t)*next);
    }
    *line = next;
    return quote;
}

bool words_split(const char *line, vector_text *words, struct error *error) {
    while (*(line += strspn(line, blanks))) {
        struct buffer word = {0};
        char open_quote = take_word(&line, &word);
        vector_push(words, buffer_take_text(&word));
        if (open_quote)
            return error_set(error, "the quote %c is never closed", open_quote);
    }
    return true;
}

char *words_expand_home(const char *word) {
    const char *home = getenv("HOME");
    bool is_under_home = home && word[0] == '~' && (word[1] == '/' || !word[1]);
    return is_under_home ? memory_format("%s%s", home, word + 1) : memory_text(word);
}
