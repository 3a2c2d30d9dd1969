/* A connected socket whose waits end at a deadline or when they are cancelled. */
#pragma once

#include <poll.h>

#include "device/device.h"

struct channel {
    int fd;
    const char *peer;                /* names the other end in errors */
    const struct cancel *cancels[2]; /* either may be NULL */
};

/* How long a request waits for its answer: STACKTOP_DEVICE_TIMEOUT, else five seconds. Work that
 * the device has accepted may be silent for twice as long. */
int64_t channel_patience_ns(void);

/* These fill in `channel->fd`. They leave errno set, so that a caller can tell an absent peer. */
bool channel_connect_tcp(struct channel *channel, const char *host, const char *port,
                         struct error *error);
bool channel_connect_unix(struct channel *channel, const char *name, bool is_abstract,
                          struct error *error);
void channel_close(struct channel *channel);

/* Splits HOST, HOST:PORT or [HOST]:PORT in place. `port` keeps its value when there is none. */
bool channel_split_address(char *address, const char **host, const char **port,
                           struct error *error);

/* Waits for one of at most two descriptors, and gives DEVICE_DATA when one is ready. */
enum device_event channel_poll(const struct channel *channel, struct pollfd *fds, size_t count,
                               int64_t deadline_ns, struct error *error);
/* Appends up to `most` bytes. The end of the connection is DEVICE_BROKEN. */
enum device_event channel_receive(const struct channel *channel, struct buffer *out, size_t most,
                                  int64_t deadline_ns, struct error *error);
/* Appends exactly `size` bytes by the deadline. */
bool channel_read(const struct channel *channel, struct buffer *out, size_t size,
                  int64_t deadline_ns, struct error *error);
bool channel_write(const struct channel *channel, const void *bytes, size_t size,
                   struct error *error);

/* These say what went wrong with a peer, and return false. */
bool channel_report_silence(const char *peer, struct error *error);
bool channel_report_nonsense(const struct channel *channel, struct error *error);
