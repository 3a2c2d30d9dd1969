#include "readers/gmon/program.h"

#include <string.h>

#include "base/text.h"
#include "symbols/binaries.h"

/* ndk-build strips PROJECT/obj/local/ABI/NAME into PROJECT/libs/ABI/NAME. NULL for any other path.
 */
static char *unstripped_path(const char *path) {
    char *full = realpath(path, NULL), *twin = NULL;
    const char *name = full ? strrchr(full, '/') : NULL;
    const char *abi = name ? memrchr(full, '/', (size_t)(name - full)) : NULL;
    if (abi && abi - full >= 5 && strncmp(abi - 5, "/libs", 5) == 0)
        twin = memory_format("%.*s/obj/local%s", (int)(abi - 5 - full), full, abi);
    free(full);
    return twin;
}

struct binary *gmon_find_program(const struct read_context *context, struct error *error) {
    struct binary *given = binaries_given(context->binaries, 0);
    if (!given) {
        error_set(error, "a gmon.out holds no names: add --symbols with the unstripped program or "
                         "library that wrote it (a file, not a folder)");
        return NULL;
    }
    const struct binary_facts *facts = binary_facts(given);
    if (!facts->is_stripped)
        return given;
    char *twin_path = unstripped_path(facts->path);
    struct binary *twin = twin_path ? binaries_open(context->binaries, twin_path, NULL) : NULL;
    bool is_other_build = twin && strcmp(binary_facts(twin)->build_id, facts->build_id) != 0;
    if (twin && (is_other_build || binary_facts(twin)->is_stripped))
        twin = NULL;
    if (!twin && twin_path)
        error_set(error, "%s is stripped. It needs the unstripped copy, %s, which is %s",
                  facts->path, twin_path,
                  is_other_build ? "from another build" : "missing or stripped too");
    else if (!twin)
        error_set(error,
                  "%s is stripped. Give --symbols the unstripped copy; ndk-build keeps it as "
                  "obj/local/ABI/%s",
                  facts->path, text_base_name(facts->path));
    free(twin_path);
    return twin;
}
