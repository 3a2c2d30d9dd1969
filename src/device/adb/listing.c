#include "device/adb/listing.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "device/adb/state.h"
#include "device/private.h"

/* What a device lacks is empty. */
struct listed {
    char *serial, *state, *port, *model, *number;
};

/* A serial can hold spaces, as in "adb-ID (2)._adb-tls-connect._tcp", so it is the state that tells
 * where it ends. Returns the space before the state, which runs for `length` bytes after that. */
static char *find_state(char *line, size_t *length) {
    static const char *const states[] = {
        "device",   "offline",    "unauthorized", "authorizing", "connecting", "no permissions",
        "detached", "bootloader", "recovery",     "rescue",      "sideload",   "host"};
    for (char *space = line; (space = strchr(space, ' ')); space++) {
        for (size_t i = 0; i < COUNT_OF(states); i++) {
            *length = strlen(states[i]);
            if (text_starts_with(space + 1, states[i]) && !isalnum((uint8_t)space[1 + *length]))
                return space;
        }
    }
    char *space = strchr(line, ' ');
    if (space) {
        space += strspn(space, " ") - 1;
        *length = strcspn(space + 1, " ");
    }
    return space;
}

static char *find_field(char *fields, const char *name) {
    char *field = strstr(fields, name);
    return field ? field + strlen(name) : fields + strlen(fields);
}

/* The port comes first. adb's own USB code puts "usb:" before it, and its libusb code does not. */
static char *find_port(char *fields) {
    return *fields && isdigit((uint8_t)fields[1]) ? fields + 1 : find_field(fields, " usb:");
}

/* "SERIAL   STATE usb:1-4 product:P model:M device:D transport_id:N" */
static bool parse_line(char *line, struct listed *listed) {
    size_t state_length;
    char *serial_end = find_state(line, &state_length);
    if (!serial_end)
        return false;
    char *state = serial_end + 1, *fields = state + state_length;
    *listed = (struct listed){line, state, find_port(fields), find_field(fields, " model:"),
                              find_field(fields, " transport_id:")};
    while (serial_end > line && serial_end[-1] == ' ')
        serial_end--;
    *serial_end = *fields = '\0';
    listed->port[strcspn(listed->port, " ")] = '\0';
    listed->model[strcspn(listed->model, " ")] = '\0';
    for (char *gap = listed->model; (gap = strchr(gap, '_'));)
        *gap = ' ';
    return *line;
}

static bool lacks_serial(const struct listed *listed) {
    return strcmp(listed->serial, "(no serial number)") == 0 ||
           strcmp(listed->serial, "<unknown>") == 0;
}

/* A port is the better id: a phone that is plugged in again keeps it, and gets a new number. */
static char *choose_id(const struct listed *listed, bool is_ambiguous) {
    if (is_ambiguous && *listed->port)
        return memory_format("usb:%s", listed->port);
    return is_ambiguous && *listed->number ? memory_format(ADB_NUMBERED_PREFIX "%s", listed->number)
                                           : memory_text(listed->serial);
}

void adb_listing_parse(char *text, device_entries *entries) {
    VECTOR(struct listed) all = {0};
    struct listed parsed;
    for (char *line; (line = strsep(&text, "\n"));)
        if (parse_line(line, &parsed))
            vector_push(&all, parsed);
    vector_each (listed, &all) {
        bool is_ambiguous = lacks_serial(listed);
        vector_each (other, &all)
            is_ambiguous |= other != listed && strcmp(other->serial, listed->serial) == 0;
        char *id = choose_id(listed, is_ambiguous);
        char *problem = adb_state_explain(id, listed->state);
        if (!problem && strcmp(listed->state, "device") != 0)
            problem = memory_format("%s is in %s mode: start Android on it.", id, listed->state);
        device_entries_add(entries, DEVICE_ADB_SERVER, id, listed->state, listed->model, problem);
    }
    vector_free(&all);
}

bool adb_listing_has(char *text, const char *serial) {
    struct listed listed;
    for (char *line; (line = strsep(&text, "\n"));)
        if (parse_line(line, &listed) &&
            (strcmp(listed.serial, serial) == 0 ||
             (lacks_serial(&listed) && strcmp(listed.state, "no permissions") == 0)))
            return true;
    return false;
}
