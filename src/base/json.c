#include "base/json.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define BLANKS " \t\r\n"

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

/* What people most often get wrong, judged from where the parser stopped. */
static const char *likely_cause(const char *text, const char *stop) {
    static const struct {
        const char *start, *cause;
    } slips[] = {{"/", ": JSON has no comments"},
                 {"#", ": JSON has no comments"},
                 {"'", ": JSON needs straight double quotes"},
                 {"\u201c", ": JSON needs straight double quotes"},
                 {"`", ": remove the Markdown fence"},
                 {"\xff\xfe", ": save it as UTF-8"},
                 {"True", ": write true in lower case"},
                 {"False", ": write false in lower case"}};
    if (!text[strspn(text, BLANKS)])
        return ": it is empty";
    if (stop > text && stop[-1] == '"')
        return ": a quote or a comma is missing";
    /* Where it wanted a key, cJSON stops one byte late. */
    for (const char *at = stop - (stop > text); at <= stop; at++) {
        for (size_t i = 0; i < COUNT_OF(slips); i++)
            if (text_starts_with(at, slips[i].start))
                return slips[i].cause;
        const char *before = at;
        while (before > text && strchr(BLANKS, before[-1]))
            before--;
        if ((*at == '}' || *at == ']') && before > text && before[-1] == ',')
            return ": remove the comma after the last item";
    }
    return "";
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
    error_set(error, "%s is not valid JSON at line %d, column %d%s", origin, line, column,
              likely_cause(text, stop));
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

char *json_as_words(const cJSON *value) {
    struct buffer text = {0};
    bool is_list = cJSON_IsArray(value);
    for (const cJSON *item = is_list ? value->child : value; item;
         item = is_list ? item->next : NULL) {
        char *printed = memory_check(cJSON_PrintUnformatted(item));
        const char *word = cJSON_IsString(item) ? item->valuestring : printed;
        buffer_format(&text, "%s%s", text.size ? " " : "", word + strspn(word, " \t\r\n"));
        while (text.size && isspace(text.bytes[text.size - 1]))
            text.size--;
        cJSON_free(printed);
    }
    return buffer_take_text(&text);
}

bool json_read_switch(const cJSON *value, bool *is_on, struct error *error) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    char *text = json_as_words(value);
    size_t index = 0;
    while (index < COUNT_OF(words) && strcasecmp(text, words[index]) != 0)
        index++;
    bool is_read =
        index < COUNT_OF(words) || error_set(error, "'%s' is neither true nor false", text);
    free(text);
    *is_on = index % 2;
    return is_read;
}
