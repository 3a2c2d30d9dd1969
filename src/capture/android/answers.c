#include "capture/android/answers.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"

enum {
    LAST_WORDS_BYTES = 400
};

const char *answers_find(const char *answers, const char *key) {
    size_t length = strlen(key);
    for (const char *line = answers; *line; line += strspn(line, "\n")) {
        if (strncmp(line, key, length) == 0 && line[length] == '=')
            return line + length + 1;
        line += strcspn(line, "\n");
    }
    return NULL;
}

int64_t answers_number(const char *answers, const char *key, int64_t fallback) {
    const char *value = answers_find(answers, key);
    return value && isdigit((unsigned char)*value) ? strtoll(value, NULL, 10) : fallback;
}

char *answers_last_words(const char *log) {
    size_t length = strlen(log);
    if (length > LAST_WORDS_BYTES) {
        log += length - LAST_WORDS_BYTES;
        const char *line_end = strchr(log, '\n');
        log = line_end && line_end[1] ? line_end : log;
    }
    struct buffer words = {0};
    while (*(log += strspn(log, " \t\r\n"))) {
        length = strcspn(log, " \t\r\n");
        buffer_format(&words, "%s%.*s", words.size ? " " : "", (int)length, log);
        log += length;
    }
    if (!words.size)
        buffer_append_text(&words, "it said nothing");
    return buffer_take_text(&words);
}
