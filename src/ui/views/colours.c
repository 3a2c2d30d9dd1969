#include "ui/views/colours.h"

#include <string.h>

#include "base/numbers.h"
#include "base/pool.h"
#include "base/text.h"

static enum role role_of_module(const char *module) {
    static const char *const system_prefixes[] = {
        "libc.",      "libc-", "libm.", "libm-",  "libc++", "libstdc++", "libgcc",
        "libpthread", "libdl", "ld-",   "linker", "libart", "[vdso]",    "app_process",
    };
    for (size_t i = 0; i < COUNT_OF(system_prefixes); i++)
        if (text_starts_with(module, system_prefixes[i]))
            return ROLE_FLAME_SYSTEM;
    if (!strstr(module, ".so"))
        return ROLE_FLAME_PROGRAM;
    return ROLE_FLAME_LIBRARY_1 + pool_hash_bytes(module, strlen(module)) %
                                      (ROLE_FLAME_LIBRARY_3 - ROLE_FLAME_LIBRARY_1 + 1);
}

style colours_for_function(const struct function *function) {
    if (function->flags & FUNCTION_TASK)
        return ROLE_FLAME_OUTSIDE;
    enum role role = function->flags & FUNCTION_KERNEL ? ROLE_FLAME_KERNEL
                     : function->flags & FUNCTION_JAVA ? ROLE_FLAME_MANAGED
                                                       : role_of_module(function->module);
    return style_for_name(role, function->name);
}

style colours_for_change(int64_t change, int64_t size) {
    if (!change)
        return ROLE_FLAME_SAME;
    double part = (double)magnitude(change) / (double)MAX(size, 1);
    return style_shade(change > 0 ? ROLE_FLAME_MORE : ROLE_FLAME_LESS,
                       (uint8_t)(MIN(part, 1) * 255));
}

enum role colours_for_sign(int64_t change) {
    return change > 0 ? ROLE_MORE : change < 0 ? ROLE_LESS : ROLE_FAINT;
}
