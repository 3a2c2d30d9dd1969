#include "device/cancel.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"

struct cancel {
    int fd;
};

struct cancel *cancel_create(void) {
    struct cancel made = {eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return memory_check(made.fd < 0 ? NULL : memory_copy(&made, sizeof made));
}

void cancel_trigger(struct cancel *cancel) {
    int interrupted_errno = errno;
    eventfd_write(cancel->fd, 1);
    errno = interrupted_errno;
}

void cancel_reset(struct cancel *cancel) {
    eventfd_t count;
    eventfd_read(cancel->fd, &count);
}

bool cancel_is_triggered(const struct cancel *cancel) {
    return cancel && poll(&(struct pollfd){cancel->fd, POLLIN}, 1, 0) > 0;
}

int cancel_fd(const struct cancel *cancel) {
    return cancel ? cancel->fd : -1;
}

void cancel_free(struct cancel *cancel) {
    if (cancel)
        close(cancel->fd);
    free(cancel);
}
