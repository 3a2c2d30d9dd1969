#include "device/adb/link.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/adb/handshake.h"
#include "device/adb/packet.h"
#include "device/adb/usb.h"

enum {
    /* Data is acknowledged before it is read, up to here, so the device sends while we write. */
    READ_AHEAD_BYTES = ADB_MOST_PAYLOAD_BYTES,
    /* Only a device that ignores flow control gets this far. */
    MOST_HELD_BYTES = 8 * ADB_MOST_PAYLOAD_BYTES,
};

struct link_stream {
    int fd;
    uint32_t own_id, device_id; /* the device's is 0 until it accepts */
    char *service;              /* until the request is sent */
    struct buffer held;         /* what the socket has not yet taken */
    bool owes_okay, may_write;
    bool is_ending; /* the device has closed it, and what is held is the last */
};

typedef VECTOR(struct link_stream) link_streams;

struct adb_link {
    struct channel wire;
    struct adb_usb *usb;
    size_t payload_limit;
    pthread_t thread;
    struct cancel *wake;

    pthread_mutex_t lock; /* guards the next three */
    link_streams requests;
    uint32_t last_id;
    bool is_closing;

    /* The thread's own. */
    link_streams streams;
    struct buffer incoming, outgoing, scratch;
    bool is_broken;
};

static void queue(struct adb_link *link, const struct link_stream *stream, enum adb_command command,
                  const void *payload, size_t size) {
    if (!link->is_broken)
        adb_packet_append(&link->outgoing, (struct adb_packet){command, stream->own_id,
                                                               stream->device_id, size, payload});
}

/* Returns how much the socket took, or -1 when its reader has gone. */
static ssize_t offer(int fd, const void *bytes, size_t size) {
    ssize_t count = size ? send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
    return count < 0 && errno == EAGAIN ? 0 : count;
}

static bool flush(int fd, struct buffer *bytes) {
    ssize_t count = offer(fd, bytes->bytes, bytes->size);
    buffer_consume(bytes, (size_t)MAX(count, 0));
    return count >= 0;
}

static void deliver(struct link_stream *stream, const char *bytes, size_t size) {
    ssize_t count = stream->held.size ? 0 : offer(stream->fd, bytes, size);
    if (count >= 0)
        buffer_append(&stream->held, bytes + count, size - (size_t)count);
}

static struct link_stream *find_stream(struct adb_link *link, uint32_t own_id) {
    vector_each (stream, &link->streams)
        if (stream->own_id == own_id && !stream->is_ending)
            return stream;
    return NULL;
}

/* Returns false when the device has broken the protocol or started over. */
static bool take_packet(struct adb_link *link, const struct adb_packet *packet) {
    if (packet->command == ADB_CONNECT || packet->command == ADB_AUTHORISE)
        return false;
    struct link_stream *stream = find_stream(link, packet->second);
    if (!stream) {
        /* The device accepted a request that was given up meanwhile. */
        if (packet->command == ADB_OKAY)
            queue(link, &(struct link_stream){.own_id = packet->second, .device_id = packet->first},
                  ADB_CLOSE, NULL, 0);
    } else if (packet->command == ADB_OKAY) {
        if (!stream->device_id)
            buffer_append_text(&stream->held, "OKAY");
        stream->device_id = packet->first;
        stream->may_write = true;
    } else if (packet->command == ADB_WRITE && stream->device_id) {
        deliver(stream, packet->payload, packet->size);
        stream->owes_okay = true;
    } else if (packet->command == ADB_CLOSE) {
        if (!stream->device_id)
            buffer_append_text(&stream->held, "FAIL0006closed");
        stream->is_ending = true;
    }
    return !stream || stream->held.size <= MOST_HELD_BYTES;
}

static bool receive_packets(struct adb_link *link) {
    struct buffer *incoming = &link->incoming;
    ssize_t count = recv(link->wire.fd, buffer_reserve(incoming, ADB_MOST_PAYLOAD_BYTES),
                         ADB_MOST_PAYLOAD_BYTES, MSG_DONTWAIT);
    if (count <= 0)
        return count < 0 && errno == EAGAIN;
    incoming->size += (size_t)count;
    size_t used = 0;
    while (incoming->size - used >= ADB_HEADER_BYTES) {
        struct adb_packet packet;
        if (!adb_packet_parse(incoming->bytes + used, &packet))
            return false;
        if (incoming->size - used - ADB_HEADER_BYTES < packet.size)
            break;
        if (!take_packet(link, &packet))
            return false;
        used += ADB_HEADER_BYTES + packet.size;
    }
    buffer_consume(incoming, used);
    return link->outgoing.size <= MOST_HELD_BYTES;
}

/* Moves a stream's bytes both ways. Returns false once it is over. */
static bool serve_stream(struct adb_link *link, struct link_stream *stream, short events) {
    if (events & (POLLHUP | POLLERR) || !flush(stream->fd, &stream->held))
        return false;
    if (stream->is_ending || link->is_broken)
        return stream->held.size;
    if (stream->owes_okay && stream->held.size < READ_AHEAD_BYTES) {
        queue(link, stream, ADB_OKAY, NULL, 0);
        stream->owes_okay = false;
    }
    if (!(events & POLLIN))
        return true;
    uint8_t *bytes = buffer_reserve(&link->scratch, link->payload_limit);
    ssize_t count = recv(stream->fd, bytes, link->payload_limit, MSG_DONTWAIT);
    if (count <= 0)
        return count < 0 && errno == EAGAIN;
    queue(link, stream, ADB_WRITE, bytes, (size_t)count);
    stream->may_write = false;
    return true;
}

static void end_stream(struct adb_link *link, struct link_stream *stream) {
    if (stream->device_id && !stream->is_ending)
        queue(link, stream, ADB_CLOSE, NULL, 0);
    close(stream->fd);
    buffer_free(&stream->held);
}

/* Returns false when the link is to close. */
static bool take_requests(struct adb_link *link) {
    cancel_reset(link->wake);
    pthread_mutex_lock(&link->lock);
    vector_each (stream, &link->requests) {
        queue(link, stream, ADB_OPEN, stream->service, strlen(stream->service) + 1);
        free(stream->service);
        stream->service = NULL;
        vector_push(&link->streams, *stream);
    }
    link->requests.count = 0;
    bool is_closing = link->is_closing;
    pthread_mutex_unlock(&link->lock);
    return !is_closing;
}

enum {
    POLL_WAKE,
    POLL_WIRE,
    POLL_FIRST_STREAM,
};

typedef VECTOR(struct pollfd) poll_set;

static void await_work(struct adb_link *link, poll_set *fds) {
    fds->count = 0;
    vector_push(fds, (struct pollfd){cancel_fd(link->wake), POLLIN});
    vector_push(fds, (struct pollfd){link->is_broken ? -1 : link->wire.fd,
                                     POLLIN | (link->outgoing.size ? POLLOUT : 0)});
    vector_each (stream, &link->streams) {
        bool is_ending = stream->is_ending || link->is_broken;
        short events = (stream->held.size || is_ending ? POLLOUT : 0) |
                       (stream->may_write && !is_ending ? POLLIN : 0);
        vector_push(fds, (struct pollfd){stream->fd, events});
    }
    poll(fds->items, fds->count, -1);
}

static void *carry_streams(void *argument) {
    struct adb_link *link = argument;
    poll_set fds = {0};
    do {
        await_work(link, &fds);
        if (fds.items[POLL_WIRE].revents & ~POLLOUT && !receive_packets(link))
            link->is_broken = true;
        size_t kept = 0;
        for (size_t i = 0; i < link->streams.count; i++) {
            struct link_stream *stream = &link->streams.items[i];
            if (serve_stream(link, stream, fds.items[POLL_FIRST_STREAM + i].revents))
                link->streams.items[kept++] = *stream;
            else
                end_stream(link, stream);
        }
        link->streams.count = kept;
        /* After a failed write, reading goes on to the end of what the device had sent. */
        if (!flush(link->wire.fd, &link->outgoing))
            link->outgoing.size = 0;
    } while (!fds.items[POLL_WAKE].revents || take_requests(link));
    /* On USB, adbd does not see a host go: only these packets make it hang up our commands. */
    vector_each (stream, &link->streams)
        end_stream(link, stream);
    flush(link->wire.fd, &link->outgoing);
    vector_free(&fds);
    return NULL;
}

bool adb_link_request(struct adb_link *link, const char *service, struct channel *channel,
                      struct error *error) {
    if (strlen(service) >= link->payload_limit)
        return error_set(error, "a command for %s is longer than its limit of %zu bytes",
                         channel->peer, link->payload_limit);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(error, "cannot open a stream to %s", channel->peer);
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){READ_AHEAD_BYTES}, sizeof(int));
    channel->fd = ends[0];
    pthread_mutex_lock(&link->lock);
    vector_push(&link->requests, (struct link_stream){.fd = ends[1],
                                                      .own_id = ++link->last_id,
                                                      .service = memory_text(service)});
    pthread_mutex_unlock(&link->lock);
    cancel_trigger(link->wake);
    return true;
}

static bool connect_tcp(struct channel *wire, const struct device *device, struct error *error) {
    char *address = memory_text(device->address);
    const char *host, *port = "5555";
    bool is_valid = channel_split_address(address, &host, &port, error) ||
                    error_prefix(error, "%s is not of the form tcp:HOST:PORT", device->id);
    bool is_connected = is_valid && channel_connect_tcp(wire, host, port, error);
    if (is_valid && !is_connected && errno == ECONNREFUSED)
        error_set(
            error,
            "cannot connect to %s: connection refused. Check the port; 'adb tcpip 5555' makes "
            "a phone listen on one.",
            device->id);
    free(address);
    return is_connected;
}

static void release(struct adb_link *link) {
    channel_close(&link->wire);
    adb_usb_close(link->usb);
    cancel_free(link->wake);
    pthread_mutex_destroy(&link->lock);
    vector_free(&link->requests);
    vector_free(&link->streams);
    buffer_free(&link->incoming);
    buffer_free(&link->outgoing);
    buffer_free(&link->scratch);
    free(link);
}

struct adb_link *adb_link_connect(const struct device *device, struct error *error) {
    struct adb_link *link = memory_zeroed(1, sizeof *link);
    link->wire = device_channel(device);
    link->wake = cancel_create();
    pthread_mutex_init(&link->lock, NULL);
    /* Ids differ from those of an earlier owner, whose packets USB may still deliver. */
    link->last_id = (uint32_t)(clock_now_ns() / NS_PER_US) % (1U << 30);
    bool is_connected = device->kind == DEVICE_ADB_TCP
                            ? connect_tcp(&link->wire, device, error)
                            : !!(link->usb = adb_usb_open(device->address, &link->wire.fd, error));
    if (is_connected && adb_shake_hands(device, &link->wire, &link->payload_limit, error) &&
        thread_start(&link->thread, carry_streams, link, error))
        return link;
    release(link);
    return NULL;
}

void adb_link_close(struct adb_link *link) {
    if (!link)
        return;
    pthread_mutex_lock(&link->lock);
    link->is_closing = true;
    pthread_mutex_unlock(&link->lock);
    cancel_trigger(link->wake);
    pthread_join(link->thread, NULL);
    release(link);
}
