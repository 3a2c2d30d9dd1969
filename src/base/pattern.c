#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <string.h>

#include "base/buffer.h"

enum {
    STEPS_PER_MATCH = 2000000,
    JIT_STACK_BYTES = 4 << 20
};

struct pattern {
    char *source;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
    bool ran_away;
};

static bool has_capital(const char *source) {
    for (; *source; source++) {
        if (*source == '\\' && source[1])
            source++;
        else if (isupper((unsigned char)*source))
            return true;
    }
    return false;
}

struct pattern *pattern_compile(const char *source, enum pattern_case rule, struct error *error) {
    uint32_t options = PCRE2_DOTALL;
    if (rule == PATTERN_SMART_CASE && !has_capital(source))
        options |= PCRE2_CASELESS;
    int cause;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(cause, reason, sizeof reason);
        error_set(error, "bad pattern at offset %zu (%.*s <-- HERE %s): %s", offset, (int)offset,
                  source, source + offset, reason);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    struct pattern *pattern = memory_zeroed(1, sizeof *pattern);
    pattern->source = memory_text(source);
    pattern->code = code;
    pattern->match = memory_check(pcre2_match_data_create(1, NULL));
    pattern->limits = memory_check(pcre2_match_context_create(NULL));
    pattern->stack = pcre2_jit_stack_create(32 << 10, JIT_STACK_BYTES, NULL);
    pcre2_jit_stack_assign(pattern->limits, NULL, pattern->stack);
    pcre2_set_match_limit(pattern->limits, STEPS_PER_MATCH);
    return pattern;
}

bool pattern_matches(struct pattern *pattern, const char *text) {
    if (pattern->ran_away)
        return false;
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)text, strlen(text), 0, 0, pattern->match,
                             pattern->limits);
    pattern->ran_away = result < 0 && result != PCRE2_ERROR_NOMATCH;
    return result >= 0;
}

bool pattern_check(const struct pattern *pattern, struct error *error) {
    return !pattern->ran_away ||
           error_set(error,
                     "the pattern '%s' was stopped because it backtracks too much: "
                     "remove nested repeats such as (a+)+",
                     pattern->source);
}

void pattern_free(struct pattern *pattern) {
    if (!pattern)
        return;
    pcre2_jit_stack_free(pattern->stack);
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern->source);
    free(pattern);
}

char *pattern_for_literal(const char *text) {
    struct buffer source = {0};
    buffer_append_byte(&source, '^');
    for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
        if (*next < 0x20 || *next == 0x7f)
            buffer_format(&source, "\\x%02x", *next);
        else
            buffer_format(&source, strchr("\\^$.[]|()?*+{}", *next) ? "\\%c" : "%c", *next);
    }
    buffer_append_byte(&source, '$');
    return buffer_take_text(&source);
}
