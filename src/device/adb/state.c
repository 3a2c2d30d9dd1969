#include "device/adb/state.h"

#include <string.h>

char *adb_state_explain(const char *id, const char *words) {
    static const struct {
        const char *word, *explanation;
    } problems[] = {
        {"more than one", "is the serial of more than one device: use an id from 'stacktop "
                          "devices'."},
        {"unauthorized", "is unauthorized: unlock it and accept the prompt on the phone to allow "
                         "USB debugging."},
        {"authorizing", "is still authorizing: accept the prompt on the phone, if it shows one."},
        {"offline", "is offline: unplug it and plug it in again, or run 'adb reconnect offline'."},
        {"detached", "is detached from the adb server: run 'adb attach' for it."},
        {"connecting", "is still connecting: try again in a moment."},
        {"permissions", "cannot be opened with this user's permissions: install stacktop's udev "
                        "rule (51-stacktop.rules), join the group plugdev, and plug it in again."},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        if (strstr(words, problems[i].word))
            return memory_format("%s %s", id, problems[i].explanation);
    return NULL;
}

void adb_state_report(const char *id, const char *words, struct error *error) {
    char *explanation = adb_state_explain(id, words);
    if (explanation)
        error_set(error, "%s", explanation);
    free(explanation);
}
