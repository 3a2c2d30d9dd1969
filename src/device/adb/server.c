#include "device/adb/server.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/adb/listing.h"
#include "device/adb/state.h"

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
    bool is_path = strcmp(scheme, "localfilesystem") == 0 || strcmp(scheme, "local") == 0;
    enum adb_server_reply reply = ADB_SERVER_FAILED;
    if (address && strcmp(scheme, "tcp") == 0)
        reply = connect_tcp(&server, address, error);
    else if (!address || (!is_abstract && !is_path))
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
    adb_listing_parse(text, entries);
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

/* While it may not open one phone, a server blames permissions for every phone that it lacks. */
static bool is_absent(const char *serial, const char *failure, const struct cancel *cancel) {
    if (!text_starts_with(failure, "insufficient permissions"))
        return text_ends_with(failure, "not found") || text_starts_with(failure, "no device");
    struct channel channel = {-1, "the adb server", {cancel}};
    char *text = NULL;
    fetch_list(&channel, "host:devices-l", &text, NULL);
    bool is_unlisted = text && !adb_listing_has(text, serial);
    free(text);
    channel_close(&channel);
    return is_unlisted;
}

enum adb_server_reply adb_server_select(struct channel *channel, const char *serial,
                                        struct error *error) {
    char *request =
        text_starts_with(serial, ADB_NUMBERED_PREFIX)
            ? memory_format("host:transport-id:%s", serial + strlen(ADB_NUMBERED_PREFIX))
            : memory_format("host:transport:%s", serial);
    char *failure = NULL;
    enum adb_server_reply reply = ask(channel, request, &failure, error);
    if (failure && is_absent(serial, failure, channel->cancels[0])) {
        reply = ADB_SERVER_LACKS_DEVICE;
        error_set(error,
                  "device %s was not found by the adb server. Check its cable; 'stacktop devices' "
                  "lists what is attached.",
                  serial);
    } else if (failure) {
        adb_state_report(serial, failure, error);
    }
    free(failure);
    free(request);
    return reply;
}
