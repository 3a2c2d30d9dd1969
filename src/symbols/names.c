#include "symbols/names.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/text.h"

static bool is_word(char character) {
    return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

/* The length of a piece whose brackets and spaces are no structure: an operator or an arrow. */
static size_t literal_length(const char *name, const char *at) {
    static const char *const symbols[] = {
        "()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", " ",
    };
    if (at[0] == '-' && at[1] == '>')
        return 2;
    if (*at != 'o' || !text_starts_with(at, "operator") || (at > name && is_word(at[-1])))
        return 0;
    size_t length = strlen("operator");
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (text_starts_with(at + length, symbols[i]))
            return length + strlen(symbols[i]);
    return length;
}

/* What follows the bracket that closes the one at `at`; NULL when none does. */
static const char *skip_group(const char *at) {
    char open = *at;
    int close = open == '(' ? ')' : open + 2;
    const char *start = at;
    for (size_t depth = 0; *at;) {
        size_t literal = literal_length(start, at);
        if (literal) {
            at += literal;
            continue;
        }
        depth += *at == open;
        if (*at++ == close && --depth == 0)
            return at;
    }
    return NULL;
}

/* Steps over one character, operator or bracketed group. An open bracket takes the rest. */
static const char *next_piece(const char *name, const char *at) {
    size_t literal = literal_length(name, at);
    if (literal || !strchr("(<[{", *at))
        return at + MAX(literal, 1);
    const char *end = skip_group(at);
    return end ? end : at + strlen(at);
}

/* Brackets that start a name or a scope are part of it: "(anonymous namespace)", "pkg.(*T).f",
 * "<T as Trait>::f", "Class.<init>". */
static bool starts_scope(const char *name, const char *at) {
    return at == name || strchr(":. ", at[-1]);
}

static const char *skip_qualifiers(const char *at) {
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (text_starts_with(at, qualifiers[i]))
            at += strlen(qualifiers[i]);
    return text_starts_with(at, " [clone ") ? at + strlen(at) : at;
}

/* The return type goes too: it is what precedes the last space before the parameters. */
static void drop_parameters(struct buffer *out, const char *name) {
    size_t start = out->size, name_start = start;
    bool has_parameters = false, in_operator = false;
    for (const char *at = name, *next; *at; at = next) {
        next = next_piece(name, at);
        if (*at == '(' && !starts_scope(name, at) && next[-1] == ')') {
            next = skip_qualifiers(next);
            has_parameters = true;
            continue;
        }
        buffer_append(out, at, (size_t)(next - at));
        in_operator |= *at == 'o' && next - at > 1;
        if (*at == ' ' && !has_parameters && !in_operator)
            name_start = out->size;
    }
    if (has_parameters && name_start > start) {
        memmove(out->bytes + start, out->bytes + name_start, out->size - name_start);
        out->size -= name_start - start;
    }
}

/* Where a list of arguments at `at` begins, counting Rust's "::" before it; else NULL. */
static const char *arguments_at(const char *name, const char *at) {
    if (at > name && text_starts_with(at, "::<") && !text_starts_with(at, "::<impl "))
        return at + 2;
    if (at > name && at[-1] == '<' && text_starts_with(at, " <"))
        return at + 1;
    if (*at == '<' && at > name && (!strchr(":. <(&[", at[-1])))
        return at;
    bool is_go_or_tag = *at == '[' && at > name && is_word(at[-1]) && at[1] != ']';
    /* Folded stacks mark a kind of code, as in "run_[j]". */
    if (is_go_or_tag && at[-1] == '_' && at[1] && strcmp(at + 2, "]") == 0)
        return NULL;
    return is_go_or_tag ? at : NULL;
}

void names_append_without_templates(struct buffer *out, const char *name) {
    const char *at = name;
    while (*at) {
        size_t literal = literal_length(name, at);
        const char *arguments = literal ? NULL : arguments_at(name, at);
        const char *next = arguments ? skip_group(arguments) : at + MAX(literal, 1);
        if (!next)
            break;
        if (!arguments)
            buffer_append(out, at, (size_t)(next - at));
        at = next;
    }
    buffer_append_text(out, at);
}

/* Whether what follows a separator would say nothing alone, as a closure's name does. */
static bool needs_its_scope(const char *rest) {
    static const char *const words[] = {"cold", "part.", "isra.",     "constprop.", "llvm.",
                                        "so+",  "so.",   "lto_priv.", "<init>",     "<clinit>"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_starts_with(rest, words[i]))
            return true;
    if (text_starts_with(rest, "func") && isdigit((unsigned char)rest[4]))
        return true;
    return !*rest || *rest == '{' || *rest == '.' || isdigit((unsigned char)*rest);
}

/* The longest tail that starts at a scope and fits, or else the shortest one. */
static const char *drop_scopes(const char *name, int width) {
    const char *tail = name, *end = name + strlen(name);
    for (const char *at = name; *at && *at != ' ' && *at != '@';) {
        size_t separator = text_starts_with(at, "::") ? 2 : *at == '.' || *at == '/';
        at = separator ? at + separator : next_piece(name, at);
        if (!separator || needs_its_scope(at))
            continue;
        tail = at;
        /* A cell takes at most four bytes, so a long tail need not be measured. */
        if ((end - tail) / 4 <= width && text_width(tail) <= width)
            break;
    }
    return tail;
}

void names_append_shortened(struct buffer *out, const char *name, int width) {
    struct buffer plain = {0}, bare = {0};
    if (text_width(name) > width) {
        drop_parameters(&plain, name);
        name = buffer_text(&plain);
    }
    if (text_width(name) > width) {
        names_append_without_templates(&bare, name);
        name = buffer_text(&bare);
    }
    if (text_width(name) > width)
        name = drop_scopes(name, width);
    text_append_fitted(out, name, width);
    buffer_free(&plain);
    buffer_free(&bare);
}
