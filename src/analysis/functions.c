#include "analysis/functions.h"

#include <stdarg.h>
#include <stdio.h>

void functions_init(struct functions *functions, bool is_by_name) {
    *functions = (struct functions){.is_by_name = is_by_name};
    vector_push(&functions->entries, (struct function){"all", "", ""});
}

void functions_free(struct functions *functions) {
    pool_free(&functions->texts);
    vector_free(&functions->entries);
    map_free(&functions->ids);
}

function_id functions_intern(struct functions *functions, string_id name, string_id module,
                             uint32_t flags) {
    uint32_t *id = map_insert(&functions->ids, map_pair(name, functions->is_by_name ? 0 : module));
    if (!*id) {
        *id = (function_id)functions->entries.count;
        vector_push(&functions->entries,
                    (struct function){pool_text(&functions->texts, name),
                                      pool_text(&functions->texts, module), "", .whole = *id});
    }
    functions->entries.items[*id].flags |= flags;
    return *id;
}

function_id functions_invent(struct functions *functions, uint32_t flags, const char *format, ...) {
    char name[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return functions_intern(functions, pool_intern_text(&functions->texts, name), 0, flags);
}
