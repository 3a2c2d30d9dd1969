#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
    /* libiberty keeps about 70 bytes on the stack for each byte of a name. */
    LONGEST_MANGLED = 8192,
    LONGEST_DEMANGLED = 65536,
    FILE_HASH_DIGITS = 32,
    LONGEST_HARMLESS = 128, /* too short to describe a huge type */
    /* Beyond this libiberty refuses a C++ name, unless its limit on recursion is lifted. */
    LONGEST_BY_DEFAULT = DEMANGLE_RECURSION_LIMIT / 2,
};

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

struct output {
    struct buffer text;
    bool is_too_long;
    jmp_buf too_long;
};

/* Back references let a short name grow exponentially, and a jump is the only way to stop. */
static void emit(const char *text, size_t size, void *context) {
    struct output *output = context;
    if (output->text.size + size > LONGEST_DEMANGLED)
        longjmp(output->too_long, 1);
    buffer_append(&output->text, text, size);
}

static bool attempt(demangler *function, const char *name, int options, struct output *output) {
    output->text.size = 0;
    if (setjmp(output->too_long)) {
        output->is_too_long = true;
        return false;
    }
    return function(name, options, emit, output) && output->text.size;
}

/* libiberty counts through a binder's lifetimes, "FG" or "DG" and a number, even where it prints
 * nothing. The same letters can be part of a hash or a word, which a trial with an invalid tag in
 * their place tells: it fails only for a binder. */
static bool has_huge_binder(const char *name, struct output *output) {
    char *trial = memory_text(name);
    bool is_changed = false;
    for (char *at = trial + 1; (at = strchr(at, 'G')); at++) {
        if ((at[-1] == 'F' || at[-1] == 'D') && strcspn(at + 1, "_") > 1) {
            *at = 'g';
            is_changed = true;
        }
    }
    bool has = is_changed && !attempt(rust_demangle_callback, trial, 0, output);
    free(trial);
    return has;
}

/* It also searches the whole pattern of a pack expansion, "Dp", before it prints any of it. A trial
 * with qualifiers in its place prints the pattern, and so can be stopped. */
static bool has_huge_pack(const char *name, int options, struct output *output) {
    if (strlen(name) <= LONGEST_HARMLESS || !strstr(name, "Dp"))
        return false;
    char *trial = memory_text(name);
    for (char *at = trial; (at = strstr(at, "Dp"));)
        at[0] = 'V', at[1] = 'K';
    attempt(cplus_demangle_v3_callback, trial, options, output);
    free(trial);
    return output->is_too_long;
}

static bool demangle_into(const char *name, struct output *output) {
    if (name[1] == 'R')
        return !has_huge_binder(name, output) && attempt(rust_demangle_callback, name, 0, output);
    int options = DMGL_PARAMS | DMGL_ANSI;
    if (strlen(name) > LONGEST_BY_DEFAULT)
        options |= DMGL_NO_RECURSE_LIMIT;
    /* A legacy Rust name is a valid C++ name too, so Rust goes first. */
    return attempt(rust_demangle_callback, name, 0, output) ||
           (!has_huge_pack(name, options, output) &&
            attempt(cplus_demangle_v3_callback, name, options, output));
}

/* LLVM's control-flow integrity tells local functions apart by "$" and a hash of their file. */
static void cut_file_hash(char *name) {
    char *mark = strrchr(name, '$');
    if (mark && strspn(mark + 1, "0123456789abcdef") == FILE_HASH_DIGITS)
        *mark = '\0';
}

/* It also adds numbers to keep names unique across files. Unlike ".cold", they mark no clone. */
static void cut_unique_numbers(char *name) {
    static const char *const marks[] = {".llvm.", ".__uniq."};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        for (char *mark = name; (mark = strstr(mark, marks[i]));) {
            char *number = mark + strlen(marks[i]),
                 *end = number + strspn(number, "0123456789ABCDEF");
            if (end > number && (!*end || *end == '.'))
                memmove(mark, end, strlen(end) + 1);
            else
                mark++;
        }
    }
}

static char *demangle_symbol(const char *name) {
    if (text_starts_with(name, "__Z") || text_starts_with(name, "__R"))
        name++;
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return NULL;
    size_t length = strcspn(name, "@");
    if (length > LONGEST_MANGLED)
        return NULL;
    char *bare = memory_text_sized(name, length);
    cut_file_hash(bare);
    cut_unique_numbers(bare);
    struct output output = {0};
    bool done = demangle_into(bare, &output);
    free(bare);
    if (!done) {
        buffer_free(&output.text);
        return NULL;
    }
    buffer_append_text(&output.text, name + length);
    return buffer_take_text(&output.text);
}

char *demangle(const char *name) {
    static const char linker_prefix[] = "__dl_";
    if (!text_starts_with(name, linker_prefix))
        return demangle_symbol(name);
    name += strlen(linker_prefix);
    char *plain = demangle_symbol(name);
    char *marked = memory_format("[linker]%s", plain ? plain : name);
    free(plain);
    return marked;
}
