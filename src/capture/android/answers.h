/* The lines of "key=value" with which scripts on a phone answer. */
#pragma once

#include <stdint.h>

/* Where the value starts; it runs to the end of its line. NULL when no line has the key. */
const char *answers_find(const char *answers, const char *key);
/* `fallback` when there is no such line, or its value is not a number. */
int64_t answers_number(const char *answers, const char *key, int64_t fallback);
/* A program's last words, for a message: the end of its log on one line. The caller frees it. */
char *answers_last_words(const char *log);
