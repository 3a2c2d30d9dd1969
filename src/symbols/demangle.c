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
    /* Beyond this libiberty refuses a C++ name, unless its limit on recursion is lifted. */
    LONGEST_BY_DEFAULT = DEMANGLE_RECURSION_LIMIT / 2,
};

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

struct output {
    struct buffer text;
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
    if (setjmp(output->too_long))
        return false;
    return function(name, options, emit, output) && output->text.size;
}

char *demangle(const char *name) {
    if (text_starts_with(name, "__Z") || text_starts_with(name, "__R"))
        name++;
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return NULL;
    size_t length = strcspn(name, "@");
    if (length > LONGEST_MANGLED)
        return NULL;
    char *bare = memory_text_sized(name, length);
    int options = DMGL_PARAMS | DMGL_ANSI;
    if (length > LONGEST_BY_DEFAULT)
        options |= DMGL_NO_RECURSE_LIMIT;
    struct output output = {0};
    /* A legacy Rust name is a valid C++ name too, so Rust goes first. */
    bool done = attempt(rust_demangle_callback, bare, 0, &output) ||
                attempt(cplus_demangle_v3_callback, bare, options, &output);
    free(bare);
    if (!done) {
        buffer_free(&output.text);
        return NULL;
    }
    buffer_append_text(&output.text, name + length);
    return buffer_take_text(&output.text);
}
