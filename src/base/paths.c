#include "base/paths.h"

#include <pwd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

static char *user_path(const char *variable, const char *below_home, const char *name) {
    const char *folder = getenv(variable);
    if (folder && folder[0] == '/')
        return memory_format("%s/stacktop/%s", folder, name);
    const char *home = getenv("HOME");
    if (!home || !*home) {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : ".";
    }
    return memory_format("%s/%s/stacktop/%s", home, below_home, name);
}

char *paths_config(const char *name) {
    return user_path("XDG_CONFIG_HOME", ".config", name);
}

char *paths_data(const char *name) {
    return user_path("XDG_DATA_HOME", ".local/share", name);
}

char *paths_state(const char *name) {
    return user_path("XDG_STATE_HOME", ".local/state", name);
}

char *paths_program(void) {
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : memory_text("/proc/self/exe");
}

char *paths_shipped(const char *installed_folder, const char *name) {
    char *program = paths_program();
    int folder_length = (int)(text_base_name(program) - program);
    const char *places[] = {".", installed_folder};
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        char *candidate = memory_format("%.*s%s/%s", folder_length, program, places[i], name);
        found = realpath(candidate, NULL);
        free(candidate);
    }
    free(program);
    return found;
}
