#include "device/remote.h"

#include <string.h>

#include "base/numbers.h"

cJSON *remote_ask(struct device *device, const char *command, struct error *error) {
    char *text = device_ask(
        device, &(struct device_command){DEVICE_WORDS("stacktop", command, "--format", "json")},
        error);
    if (!text)
        return NULL;
    /* The answer is one line. A shell's start-up files may have printed others before it. */
    const char *last_break = strrchr(text, '\n');
    cJSON *answer = json_parse(last_break ? last_break + 1 : text, device_id(device), error);
    free(text);
    return answer;
}

const char *remote_text(const cJSON *row, const char *key) {
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(row, key));
    return text ? text : "";
}

int64_t remote_integer(const cJSON *row, const char *key) {
    return round_to_integer(cJSON_GetNumberValue(cJSON_GetObjectItem(row, key)));
}
