#include "ui/pickers/habits.h"

#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "capture/option_fields.h"

#define FILE_NAME "pickers.json"

void habits_load(struct habits *habits) {
    char *path = paths_state(FILE_NAME);
    habits->root = json_read_file(path, NULL);
    free(path);
    if (!cJSON_IsObject(habits->root)) {
        cJSON_Delete(habits->root);
        habits->root = memory_check(cJSON_CreateObject());
    }
}

void habits_free(struct habits *habits) {
    cJSON_Delete(habits->root);
}

static void save(const struct habits *habits) {
    char *folder = paths_state(""), *path = paths_state(FILE_NAME);
    char *text = memory_check(cJSON_Print(habits->root));
    if (file_make_folders(folder, NULL))
        file_replace(path, text, strlen(text), NULL);
    cJSON_free(text);
    free(path);
    free(folder);
}

static const char *text_of(const struct habits *habits, const char *key) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(habits->root, key));
    return text ? text : "";
}

static void set_text(struct habits *habits, const char *key, const char *text) {
    cJSON_DeleteItemFromObject(habits->root, key);
    json_add_text(habits->root, key, text);
}

const char *habits_device(const struct habits *habits) {
    return text_of(habits, "device");
}

const char *habits_target(const struct habits *habits) {
    return text_of(habits, "target");
}

const char *habits_command(const struct habits *habits) {
    return text_of(habits, "command");
}

void habits_addresses(const struct habits *habits, vector_text *ids) {
    const cJSON *item;
    cJSON_ArrayForEach (item, cJSON_GetObjectItem(habits->root, "addresses"))
        if (cJSON_IsString(item))
            vector_push(ids, memory_text(item->valuestring));
}

void habits_note_address(struct habits *habits, const char *id, bool is_kept) {
    vector_text ids = {0};
    habits_addresses(habits, &ids);
    cJSON_DeleteItemFromObject(habits->root, "addresses");
    cJSON *addresses = json_add_array(habits->root, "addresses");
    if (is_kept)
        json_add_text(addresses, NULL, id);
    vector_each (other, &ids)
        if (strcmp(*other, id) != 0)
            json_add_text(addresses, NULL, *other);
    vector_free_texts(&ids);
    save(habits);
}

static const char *options_key(bool is_android) {
    return is_android ? "android" : "linux";
}

void habits_apply_options(const struct habits *habits, bool is_android,
                          struct capture_options *options) {
    const cJSON *values = cJSON_GetObjectItem(habits->root, options_key(is_android));
    capture_field_each (row) {
        const char *value = cJSON_GetStringValue(cJSON_GetObjectItem(values, row->name));
        if (habits_cover(row) && !(value && row->apply(row, options, value, NULL)))
            capture_field_clear(row, options);
    }
}

void habits_note_capture(struct habits *habits, const struct capture_options *options,
                         bool is_android, const char *target) {
    set_text(habits, "device", options->device ? options->device : "local");
    set_text(habits, "target", target);
    struct buffer command = {0};
    vector_each (word, &options->command) {
        buffer_append_text(&command, command.size ? " " : "");
        text_append_shell_word(&command, *word);
    }
    if (command.size)
        set_text(habits, "command", buffer_text(&command));
    buffer_free(&command);

    cJSON_DeleteItemFromObject(habits->root, options_key(is_android));
    cJSON *values = json_add_object(habits->root, options_key(is_android));
    capture_field_each (row) {
        char *value = habits_cover(row) ? capture_field_text(row, options) : NULL;
        if (value)
            json_add_text(values, row->name, value);
        free(value);
    }
    save(habits);
}
