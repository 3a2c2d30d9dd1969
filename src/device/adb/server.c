#include "device/adb/server.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/private.h"

/* Selects by the server's own number, where serials repeat or are missing. */
#define NUMBERED_PREFIX "transport:"

static const char *variable(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

static char *server_address(void) {
    const char *socket = variable("ADB_SERVER_SOCKET", NULL);
    return socket ? memory_text(socket)
                  : memory_format("tcp:%s:%s", variable("ANDROID_ADB_SERVER_ADDRESS", "127.0.0.1"),
                                  variable("ANDROID_ADB_SERVER_PORT", "5037"));
}

/* A remote server that is down is a failure, not a reason to look at this machine's USB. */
static enum adb_server_reply connect_tcp(struct channel *channel, char *address,
                                         struct error *error) {
    char *full = memory_format("%s%s", strchr(address, ':') ? "" : "127.0.0.1:", address);
    const char *host, *port = "5037";
    enum adb_server_reply reply = ADB_SERVER_FAILED;
    if (!channel_split_address(full, &host, &port, error))
        error_prefix(error, "%s", channel->peer);
    else if (channel_connect_tcp(channel, host, port, error))
        reply = ADB_SERVER_ANSWERED;
    else if ((errno == ECONNREFUSED || errno == ENETUNREACH) &&
             (text_starts_with(host, "127.") || !strcmp(host, "localhost") || !strcmp(host, "::1")))
        reply = ADB_SERVER_ABSENT;
    free(full);
    return reply;
}

static enum adb_server_reply connect_server(struct channel *channel, struct error *error) {
    char *scheme = server_address(), *name = memory_format("the adb server at %s", scheme);
    struct channel server = *channel;
    server.peer = name;
    char *address = scheme;
    strsep(&address, ":");
    bool is_abstract = strcmp(scheme, "localabstract") == 0;
    enum adb_server_reply reply = ADB_SERVER_FAILED;
    if (address && strcmp(scheme, "tcp") == 0)
        reply = connect_tcp(&server, address, error);
    else if (!address || (!is_abstract && strcmp(scheme, "localfilesystem") != 0))
        error_set(error, "ADB_SERVER_SOCKET must be tcp:PORT, tcp:HOST:PORT, localfilesystem:PATH "
                         "or localabstract:NAME");
    else if (channel_connect_unix(&server, address, is_abstract, error))
        reply = ADB_SERVER_ANSWERED;
    else if (errno == ENOENT || errno == ECONNREFUSED)
        reply = ADB_SERVER_ABSENT;
    channel->fd = server.fd;
    free(scheme);
    free(name);
    return reply;
}

bool adb_server_send(const struct channel *channel, const char *request, struct error *error) {
    if (strlen(request) > UINT16_MAX)
        return error_set(error, "a command for %s is longer than adb's limit of 64 KiB",
                         channel->peer);
    char *framed = memory_format("%04zx%s", strlen(request), request);
    bool is_sent = channel_write(channel, framed, strlen(framed), error);
    free(framed);
    return is_sent;
}

/* Four hex digits, and then that many bytes. The caller frees the text. */
static char *read_counted(const struct channel *channel, int64_t deadline_ns, struct error *error) {
    struct buffer digits = {0}, text = {0};
    bool is_read =
        channel_read(channel, &digits, 4, deadline_ns, error) &&
        (strspn(buffer_text(&digits), "0123456789abcdefABCDEF") == 4 ||
         channel_report_nonsense(channel, error)) &&
        channel_read(channel, &text, strtoul(buffer_text(&digits), NULL, 16), deadline_ns, error);
    char *result = is_read ? buffer_take_text(&text) : NULL;
    buffer_free(&digits);
    buffer_free(&text);
    return result;
}

bool adb_server_read_status(const struct channel *channel, char **failure, struct error *error) {
    int64_t deadline_ns = clock_now_ns() + channel_patience_ns();
    struct buffer status = {0};
    bool is_read = channel_read(channel, &status, 4, deadline_ns, error);
    bool is_okay = is_read && memcmp(status.bytes, "OKAY", 4) == 0;
    if (is_read && !is_okay) {
        if (memcmp(status.bytes, "FAIL", 4) != 0)
            channel_report_nonsense(channel, error);
        else if ((*failure = read_counted(channel, deadline_ns, error)))
            error_set(error, "%s: %s", channel->peer, *failure);
    }
    buffer_free(&status);
    return is_okay;
}

/* The caller frees `failure`. */
static enum adb_server_reply ask(struct channel *channel, const char *request, char **failure,
                                 struct error *error) {
    enum adb_server_reply reply = connect_server(channel, error);
    if (reply != ADB_SERVER_ANSWERED)
        return reply;
    struct channel server = *channel;
    server.peer = "the adb server";
    return adb_server_send(&server, request, error) &&
                   adb_server_read_status(&server, failure, error)
               ? ADB_SERVER_ANSWERED
               : ADB_SERVER_FAILED;
}

char *adb_explain_state(const char *id, const char *state) {
    static const struct {
        const char *word, *explanation;
    } problems[] = {
        {"unauthorized", "is unauthorized: unlock it and accept the prompt on the phone to allow "
                         "USB debugging."},
        {"authorizing", "is still authorizing: accept the prompt on the phone, if it shows one."},
        {"offline", "is offline: unplug it and plug it in again, or run 'adb reconnect offline'."},
        {"connecting", "is still connecting: try again in a moment."},
        {"permissions", "cannot be opened with this user's permissions: install stacktop's udev "
                        "rule (51-stacktop.rules), join the group plugdev, and plug it in again."},
        {"more than one", "is the serial of more than one device: use an id from 'stacktop "
                          "devices'."},
    };
    for (size_t i = 0; i < COUNT_OF(problems); i++)
        if (strstr(state, problems[i].word))
            return memory_format("%s %s", id, problems[i].explanation);
    return NULL;
}

enum adb_server_reply adb_server_select(struct channel *channel, const char *serial,
                                        struct error *error) {
    char *request = text_starts_with(serial, NUMBERED_PREFIX)
                        ? memory_format("host:transport-id:%s", serial + strlen(NUMBERED_PREFIX))
                        : memory_format("host:transport:%s", serial);
    char *failure = NULL, *explanation = NULL;
    enum adb_server_reply reply = ask(channel, request, &failure, error);
    if (failure &&
        (text_ends_with(failure, "not found") || text_starts_with(failure, "no device"))) {
        reply = ADB_SERVER_LACKS_DEVICE;
        error_set(error,
                  "device %s was not found by the adb server. Check its cable; 'stacktop devices' "
                  "lists what is attached.",
                  serial);
    } else if (failure && (explanation = adb_explain_state(serial, failure))) {
        error_set(error, "%s", explanation);
    }
    free(explanation);
    free(failure);
    free(request);
    return reply;
}

struct listed {
    char *serial, *state, *model, *number;
};

static char *find_field(char *line, const char *name) {
    char *field = strstr(line, name);
    return field ? field + strlen(name) : line + strlen(line);
}

/* Wireless debugging names a phone that it meets again "adb-ID (2)._adb-tls-connect._tcp". */
static size_t measure_serial(const char *line) {
    static const char *const endings[] = {"(no serial number)", "._adb-tls-connect._tcp",
                                          "._adb._tcp"};
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(endings) && !length; i++) {
        const char *ending = strstr(line, endings[i]);
        length = ending ? (size_t)(ending - line) + strlen(endings[i]) : 0;
    }
    return length + strcspn(line + length, " \t");
}

/* "SERIAL   STATE usb:1-4 product:P model:M device:D transport_id:N", cut up in place. Both the
 * serial and the state can hold spaces. */
static bool parse_line(char *line, struct listed *listed) {
    char *rest = line + measure_serial(line);
    if (rest == line || !*rest)
        return false;
    *rest++ = '\0';
    rest += strspn(rest, " \t");
    *listed = (struct listed){line, rest, find_field(rest, " model:"),
                              find_field(rest, " transport_id:")};
    size_t skipped = text_starts_with(rest, "no permissions") ? strlen("no ") : 0;
    rest[skipped + strcspn(rest + skipped, " ")] = '\0';
    listed->model[strcspn(listed->model, " ")] = '\0';
    for (char *gap = listed->model; (gap = strchr(gap, '_'));)
        *gap = ' ';
    return true;
}

static void add_entries(device_entries *entries, char *text) {
    VECTOR(struct listed) all = {0};
    struct listed parsed;
    for (char *line; (line = strsep(&text, "\n"));)
        if (parse_line(line, &parsed))
            vector_push(&all, parsed);
    vector_each (listed, &all) {
        bool is_ambiguous = *listed->serial == '(';
        vector_each (other, &all)
            is_ambiguous |= other != listed && strcmp(other->serial, listed->serial) == 0;
        char *id = is_ambiguous && *listed->number
                       ? memory_format(NUMBERED_PREFIX "%s", listed->number)
                       : memory_text(listed->serial);
        char *problem = adb_explain_state(id, listed->state);
        if (!problem && strcmp(listed->state, "device") != 0)
            problem = memory_format("%s is in %s mode: start Android on it.", id, listed->state);
        device_entries_add(entries, DEVICE_ADB_SERVER, id, listed->state, listed->model, problem);
    }
    vector_free(&all);
}

/* Asks for a list of devices, and leaves the channel open. The caller frees `text`. */
static enum adb_server_reply fetch_list(struct channel *channel, const char *request, char **text,
                                        struct error *error) {
    char *failure = NULL;
    enum adb_server_reply reply = ask(channel, request, &failure, error);
    free(failure);
    if (reply != ADB_SERVER_ANSWERED)
        return reply;
    *text = read_counted(channel, clock_now_ns() + channel_patience_ns(), error);
    return *text ? ADB_SERVER_ANSWERED : ADB_SERVER_FAILED;
}

enum adb_server_reply adb_server_list(device_entries *entries, const struct cancel *cancel,
                                      struct error *error) {
    struct channel channel = {-1, "the adb server", {cancel}};
    char *text = NULL;
    enum adb_server_reply reply = fetch_list(&channel, "host:devices-l", &text, error);
    add_entries(entries, text);
    free(text);
    channel_close(&channel);
    return reply;
}

bool adb_server_await_change(const struct cancel *cancel, int64_t deadline_ns) {
    struct channel channel = {-1, "the adb server", {cancel}};
    char *text = NULL;
    bool is_watching =
        fetch_list(&channel, "host:track-devices", &text, NULL) == ADB_SERVER_ANSWERED;
    if (is_watching)
        channel_poll(&channel, &(struct pollfd){channel.fd, POLLIN}, 1, deadline_ns, NULL);
    free(text);
    channel_close(&channel);
    return is_watching;
}
