/* A command line as people type it. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* Appends the words, with a shell's quotes and backslashes, but expands nothing. */
bool words_split(const char *line, vector_text *words, struct error *error);
/* A copy with a leading ~ turned into the home folder. The caller frees it. */
char *words_expand_home(const char *word);
