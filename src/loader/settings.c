#include "loader/settings.h"

#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/words.h"

/* No shell has seen these paths, so ~ is expanded here. Others start from the file's folder. */
static char *resolve_path(const struct settings *settings, const char *path) {
    if (text_starts_with(path, "~/"))
        return words_expand_home(path);
    int folder_length = *path == '/' ? 0 : (int)(text_base_name(settings->path) - settings->path);
    return memory_format("%.*s%s", folder_length, settings->path, path);
}

static bool read_theme(const cJSON *value, struct settings *settings) {
    const char *name = cJSON_GetStringValue(value);
    if (!name)
        return false;
    free(settings->theme);
    bool is_path = strchr(name, '/') || text_ends_with(name, ".json");
    settings->theme = is_path ? resolve_path(settings, name) : memory_text(name);
    return true;
}

static bool add_symbol_path(const cJSON *value, struct settings *settings) {
    if (!cJSON_IsString(value) || !*value->valuestring)
        return false;
    vector_push(&settings->symbol_paths, resolve_path(settings, value->valuestring));
    return true;
}

static bool read_symbols(const cJSON *value, struct settings *settings) {
    if (!cJSON_IsArray(value))
        return add_symbol_path(value, settings);
    for (const cJSON *item = value->child; item; item = item->next)
        if (!add_symbol_path(item, settings))
            return false;
    return true;
}

static bool read_ascii(const cJSON *value, struct settings *settings) {
    return json_read_switch(value, &settings->is_ascii, NULL);
}

static bool read_mouse(const cJSON *value, struct settings *settings) {
    bool is_on, is_read = json_read_switch(value, &is_on, NULL);
    settings->ignores_mouse = !is_on;
    return is_read;
}

static const struct {
    const char *key, *expected;
    bool (*read)(const cJSON *value, struct settings *settings);
} rows[] = {
    {"theme", "the name of a theme, in quotes", read_theme},
    {"symbols", "a list of paths, each in quotes", read_symbols},
    {"ascii", "true or false", read_ascii},
    {"mouse", "true or false", read_mouse},
};

static bool read_member(const cJSON *member, struct settings *settings, struct error *error) {
    size_t nearest = 0;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_distance(member->string, rows[i].key) <
            text_distance(member->string, rows[nearest].key))
            nearest = i;
    if (strcasecmp(member->string, rows[nearest].key) != 0)
        return error_set(error, "%s: \"%s\" is not a setting; the nearest is \"%s\"",
                         settings->path, member->string, rows[nearest].key);
    return rows[nearest].read(member, settings) ||
           error_set(error, "%s: \"%s\" must be %s", settings->path, member->string,
                     rows[nearest].expected);
}

bool settings_read(struct settings *settings, struct error *error) {
    *settings = (struct settings){.path = paths_config("settings.json")};
    /* A home folder that cannot be entered, as after sudo -u, holds no settings either. */
    if (access(settings->path, F_OK) != 0)
        return true;
    cJSON *document = json_read_file(settings->path, error);
    if (!document)
        return false;
    bool is_valid = cJSON_IsObject(document) ||
                    error_set(error, "%s must hold a JSON object, such as {\"theme\": \"dark\"}",
                              settings->path);
    for (const cJSON *member = document->child; is_valid && member; member = member->next)
        is_valid = read_member(member, settings, error);
    cJSON_Delete(document);
    return is_valid;
}

void settings_free(struct settings *settings) {
    free(settings->path);
    free(settings->theme);
    vector_free_texts(&settings->symbol_paths);
}
