#include "base/json.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"

enum {
    FILE_LIMIT_BYTES = 16 << 20
};

static cJSON *add(cJSON *parent, const char *key, cJSON *item) {
    if (key)
        cJSON_AddItemToObjectCS(parent, key, memory_check(item));
    else
        cJSON_AddItemToArray(parent, memory_check(item));
    return item;
}

void json_add_integer(cJSON *parent, const char *key, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    add(parent, key, cJSON_CreateRaw(digits));
}

void json_add_text(cJSON *parent, const char *key, const char *text) {
    struct buffer valid = {0};
    text_append_valid_utf8(&valid, text);
    add(parent, key, cJSON_CreateString(buffer_text(&valid)));
    buffer_free(&valid);
}

cJSON *json_add_object(cJSON *parent, const char *key) {
    return add(parent, key, cJSON_CreateObject());
}

cJSON *json_add_array(cJSON *parent, const char *key) {
    return add(parent, key, cJSON_CreateArray());
}

char *json_take_text(cJSON *value) {
    char *text = memory_check(cJSON_PrintUnformatted(value));
    cJSON_Delete(value);
    return text;
}

void json_write(FILE *out, cJSON *value) {
    char *text = json_take_text(value);
    fprintf(out, "%s\n", text);
    free(text);
}

cJSON *json_parse(const char *text, const char *origin, struct error *error) {
    const char *stop = text;
    cJSON *value = cJSON_ParseWithOpts(text, &stop, true);
    if (value)
        return value;
    int line = 1, column = 1;
    for (const char *next = text; next < stop && *next; next++) {
        column = *next == '\n' ? 1 : column + 1;
        line += *next == '\n';
    }
    error_set(error, "%s is not valid JSON at line %d, column %d", origin, line, column);
    return NULL;
}

cJSON *json_read_file(const char *path, struct error *error) {
    struct buffer content = {0};
    cJSON *value = NULL;
    if (file_read_all(path, FILE_LIMIT_BYTES, &content, error))
        value = json_parse(buffer_text(&content), path, error);
    buffer_free(&content);
    return value;
}
