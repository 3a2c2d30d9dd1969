#include <string.h>
#include <sys/utsname.h>

#include "device/adb/server.h"
#include "device/adb/usb.h"
#include "device/private.h"

void device_entries_add(device_entries *entries, enum device_kind kind, char *id, const char *state,
                        const char *model, char *problem) {
    vector_push(entries,
                (struct device_entry){id, kind, memory_text(state), memory_text(model), problem});
}

void device_entries_free(device_entries *entries) {
    vector_each (entry, entries) {
        free(entry->id);
        free(entry->state);
        free(entry->model);
        free(entry->problem);
    }
    vector_free(entries);
}

static bool list_phones(device_entries *entries, const struct cancel *cancel, struct error *error) {
    enum adb_server_reply reply = adb_server_list(entries, cancel, error);
    if (reply == ADB_SERVER_ABSENT)
        adb_usb_list(entries);
    return reply != ADB_SERVER_FAILED;
}

bool device_list(device_entries *entries, const struct cancel *cancel, struct error *error) {
    struct utsname host;
    uname(&host);
    device_entries_add(entries, DEVICE_LOCAL, memory_text("local"), "device", host.nodename, NULL);
    return list_phones(entries, cancel, error);
}

void device_await_change(const struct cancel *cancel, int64_t deadline_ns) {
    if (!adb_server_await_change(cancel, deadline_ns) && !adb_usb_await_change(cancel, deadline_ns))
        channel_poll(&(struct channel){-1, "", {cancel}}, NULL, 0, deadline_ns, NULL);
}

static char *choose_only(const device_entries *phones, struct error *error) {
    if (phones->count == 1)
        return memory_text(phones->items[0].id);
    struct buffer ids = {0};
    vector_each (phone, phones)
        buffer_format(&ids, "%s%s", ids.size ? ", " : "", phone->id);
    if (phones->count)
        error_set(error,
                  "more than one Android device is attached: %s. Choose one with --device or "
                  "ANDROID_SERIAL.",
                  buffer_text(&ids));
    else
        error_set(error, "no Android device is attached. Plug one in with USB debugging on, or "
                         "name one with --device tcp:HOST:PORT.");
    buffer_free(&ids);
    return NULL;
}

char *device_default_phone(const struct cancel *cancel, struct error *error) {
    const char *serial = getenv("ANDROID_SERIAL");
    if (serial && *serial)
        return memory_text(serial);
    device_entries phones = {0};
    char *id = list_phones(&phones, cancel, error) ? choose_only(&phones, error) : NULL;
    device_entries_free(&phones);
    return id;
}
