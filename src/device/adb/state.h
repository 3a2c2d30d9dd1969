/* Why a phone is not ready, from the words that adb has for its state. */
#pragma once

#include "base/error.h"

/* The cause and the cure, for the caller to free. NULL when the words name no known problem. */
char *adb_state_explain(const char *id, const char *words);
/* Puts that in the error, which stays as it is when there is none. */
void adb_state_report(const char *id, const char *words, struct error *error);
