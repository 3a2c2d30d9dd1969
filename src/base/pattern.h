/* PCRE2 patterns, compiled with the JIT. One thread uses a pattern at a time. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct pattern;

enum pattern_case {
    PATTERN_EXACT_CASE,
    PATTERN_SMART_CASE, /* ignores case unless the pattern has a capital */
};

/* The error of a bad pattern says where it is wrong. */
struct pattern *pattern_compile(const char *source, enum pattern_case rule, struct error *error);
/* Searches anywhere in `text`. Once a pattern has run away, it matches nothing more. */
bool pattern_matches(struct pattern *pattern, const char *text);
/* Fails when the pattern ran away, in which case its answers must not be used. */
bool pattern_check(const struct pattern *pattern, struct error *error);
void pattern_free(struct pattern *pattern);

/* The source of a pattern that matches exactly `text`. The caller frees it. */
char *pattern_for_literal(const char *text);
