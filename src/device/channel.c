#include "device/channel.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

int64_t channel_patience_ns(void) {
    const char *text = getenv("STACKTOP_DEVICE_TIMEOUT");
    int64_t patience_ns;
    if (!text || !units_parse_duration(text, &patience_ns, NULL) || patience_ns <= 0)
        return 5 * NS_PER_SECOND;
    return MIN(patience_ns, 3600 * NS_PER_SECOND);
}

bool channel_report_silence(const char *peer, struct error *error) {
    return error_set(error,
                     "%s does not answer. Check its cable or network, or allow a slow link more "
                     "time with STACKTOP_DEVICE_TIMEOUT=30s.",
                     peer);
}

bool channel_report_nonsense(const struct channel *channel, struct error *error) {
    return error_set(error, "%s sent a reply that breaks the adb protocol", channel->peer);
}

static bool report_loss(const struct channel *channel, struct error *error) {
    return error_set(error, "the connection to %s was lost. Check its cable or network.",
                     channel->peer);
}

enum device_event channel_poll(const struct channel *channel, struct pollfd *fds, size_t count,
                               int64_t deadline_ns, struct error *error) {
    struct pollfd all[4] = {{cancel_fd(channel->cancels[0]), POLLIN},
                            {cancel_fd(channel->cancels[1]), POLLIN}};
    for (size_t i = 0; i < count; i++)
        all[2 + i] = fds[i];
    int ready = TEMP_FAILURE_RETRY(poll(all, 2 + count, clock_ms_until(deadline_ns)));
    for (size_t i = 0; i < count; i++)
        fds[i] = all[2 + i];
    if (ready < 0) {
        error_from_errno(error, "cannot wait for %s", channel->peer);
        return DEVICE_BROKEN;
    }
    if (all[0].revents || all[1].revents) {
        error_set(error, "the request to %s was cancelled", channel->peer);
        errno = ECANCELED;
        return DEVICE_BROKEN;
    }
    return ready ? DEVICE_DATA : DEVICE_TIMEOUT;
}

static bool await_room(const struct channel *channel, int64_t timeout_ns, struct error *error) {
    enum device_event event = channel_poll(channel, &(struct pollfd){channel->fd, POLLOUT}, 1,
                                           clock_now_ns() + timeout_ns, error);
    if (event == DEVICE_TIMEOUT) {
        channel_report_silence(channel->peer, error);
        errno = ETIMEDOUT;
    }
    return event == DEVICE_DATA;
}

/* Returns 0 or an errno. A Unix socket whose queue is full says EAGAIN, and cannot be polled for
 * room; an adb server's queue holds four. */
static int start_connecting(const struct channel *channel, const struct sockaddr *address,
                            socklen_t size) {
    int64_t deadline_ns = clock_now_ns() + channel_patience_ns();
    while (connect(channel->fd, address, size) != 0) {
        if (errno != EAGAIN)
            return errno;
        if (clock_now_ns() > deadline_ns)
            return ETIMEDOUT;
        if (channel_poll(channel, NULL, 0, clock_now_ns() + 5 * NS_PER_MS, NULL) == DEVICE_BROKEN)
            return ECANCELED;
    }
    return 0;
}

static bool connect_to(struct channel *channel, const struct sockaddr *address, socklen_t size,
                       struct error *error) {
    channel->fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int cause = channel->fd >= 0 ? start_connecting(channel, address, size) : errno;
    if (cause == EINPROGRESS) {
        if (!await_room(channel, channel_patience_ns(), error)) {
            channel_close(channel);
            return false;
        }
        getsockopt(channel->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    }
    if (!cause)
        return true;
    channel_close(channel);
    errno = cause;
    return error_from_errno(error, "cannot connect to %s", channel->peer);
}

/* Requests are small and wait for answers, and a peer that vanishes must be noticed in seconds. */
static void tune_tcp(int fd) {
    int probe_seconds = (int)MAX(channel_patience_ns() / NS_PER_SECOND / 2, 1);
    const int options[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                              {SOL_SOCKET, SO_KEEPALIVE, 1},
                              {IPPROTO_TCP, TCP_KEEPIDLE, probe_seconds},
                              {IPPROTO_TCP, TCP_KEEPINTVL, probe_seconds},
                              {IPPROTO_TCP, TCP_KEEPCNT, 4}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
}

bool channel_connect_tcp(struct channel *channel, const char *host, const char *port,
                         struct error *error) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *addresses;
    int status = getaddrinfo(host, port, &hints, &addresses);
    if (status) {
        errno = EHOSTUNREACH;
        return error_set(error, "cannot find the host %s: %s", host, gai_strerror(status));
    }
    bool is_connected = false;
    int first_cause = 0;
    for (struct addrinfo *next = addresses; next && !is_connected; next = next->ai_next) {
        is_connected =
            connect_to(channel, next->ai_addr, next->ai_addrlen, first_cause ? NULL : error);
        first_cause = first_cause ? first_cause : errno;
    }
    freeaddrinfo(addresses);
    if (is_connected)
        tune_tcp(channel->fd);
    errno = first_cause;
    return is_connected;
}

bool channel_connect_unix(struct channel *channel, const char *name, bool is_abstract,
                          struct error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if (length >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return error_from_errno(error, "cannot connect to %s", channel->peer);
    }
    memcpy(address.sun_path + is_abstract, name, length);
    return connect_to(channel, (struct sockaddr *)&address,
                      offsetof(struct sockaddr_un, sun_path) + length + 1, error);
}

void channel_close(struct channel *channel) {
    int earlier_errno = errno;
    if (channel->fd >= 0)
        close(channel->fd);
    channel->fd = -1;
    errno = earlier_errno;
}

bool channel_split_address(char *address, const char **host, const char **port,
                           struct error *error) {
    char *bracket = *address == '[' ? strchr(address, ']') : NULL;
    char *colon = strrchr(bracket ? bracket : address, ':');
    if (colon) {
        *colon = '\0';
        *port = colon + 1;
    }
    if (bracket)
        *bracket = '\0';
    *host = bracket ? address + 1 : address;
    int64_t number;
    if (!units_parse_integer(*port, 1, UINT16_MAX, &number, NULL))
        return error_set(error, "the port must be a number from 1 to 65535");
    return **host || error_set(error, "the host is missing");
}

enum device_event channel_receive(const struct channel *channel, struct buffer *out, size_t most,
                                  int64_t deadline_ns, struct error *error) {
    for (;;) {
        enum device_event event =
            channel_poll(channel, &(struct pollfd){channel->fd, POLLIN}, 1, deadline_ns, error);
        if (event != DEVICE_DATA)
            return event;
        ssize_t count = recv(channel->fd, buffer_reserve(out, most), most, MSG_DONTWAIT);
        if (count > 0) {
            out->size += (size_t)count;
            return DEVICE_DATA;
        }
        if (count == 0 || errno != EAGAIN) {
            report_loss(channel, error);
            return DEVICE_BROKEN;
        }
    }
}

bool channel_read(const struct channel *channel, struct buffer *out, size_t size,
                  int64_t deadline_ns, struct error *error) {
    for (size_t end = out->size + size; out->size < end;) {
        enum device_event event =
            channel_receive(channel, out, end - out->size, deadline_ns, error);
        if (event != DEVICE_DATA)
            return event == DEVICE_TIMEOUT && channel_report_silence(channel->peer, error);
    }
    return true;
}

bool channel_write(const struct channel *channel, const void *bytes, size_t size,
                   struct error *error) {
    for (size_t done = 0; done < size;) {
        if (!await_room(channel, 2 * channel_patience_ns(), error))
            return false;
        ssize_t count =
            send(channel->fd, (const char *)bytes + done, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN)
            return report_loss(channel, error);
        done += (size_t)MAX(count, 0);
    }
    return true;
}
