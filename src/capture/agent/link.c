#include "capture/agent/link.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_QUIET_CONNECTIONS = 256
};

static int listen_on(const struct agent_settings *settings, bool is_file) {
    struct sockaddr_un address;
    socklen_t length = agent_socket_address(settings, is_file, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* The file takes the socket's mode. */
    if (fd < 0 ||
        ((!is_file || fchmod(fd, S_IRUSR | S_IWUSR) == 0) &&
         bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool link_listen(struct link_listener *listener, struct agent_settings *settings,
                 struct error *error) {
    uint64_t random[3];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_from_errno(error, "cannot choose a name for the agent's socket");
    settings->address = random[0];
    settings->secret = random[1];
    settings->file_address = random[2];
    listener->settings = settings;
    listener->fd = listen_on(settings, false);
    return listener->fd >= 0 || error_from_errno(error, "cannot open a socket for the agent");
}

void link_answer_request(struct link_listener *listener, const struct link *link) {
    if (link->ring->file_request != FILE_ASKED)
        return;
    if (listener->file_fd < 0)
        listener->file_fd = listen_on(listener->settings, true);
    link->ring->file_request = FILE_ANSWERED;
}

void link_stop_listening(struct link_listener *listener) {
    vector_each (fd, &listener->quiet)
        close(*fd);
    vector_free(&listener->quiet);
    if (listener->fd >= 0)
        close(listener->fd);
    if (listener->file_fd >= 0) {
        struct sockaddr_un address;
        agent_socket_address(listener->settings, true, &address);
        unlink(address.sun_path);
        close(listener->file_fd);
    }
    listener->fd = listener->file_fd = -1;
}

/* A file that could shrink would let the program kill the recorder with SIGBUS. */
static struct agent_ring *map_ring(int fd) {
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 ||
        status.st_size != sizeof(struct agent_ring))
        return NULL;
    void *ring = mmap(NULL, sizeof(struct agent_ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return ring == MAP_FAILED ? NULL : ring;
}

enum hearing {
    HEARD_NOTHING_YET,
    HEARD_STRANGER, /* or an agent that only asked whether the recorder is alive */
    HEARD_HELLO,
};

static enum hearing hear(const struct link_listener *listener, int fd, struct link *link) {
    *link = (struct link){0};
    int ring_fd = -1;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof ring_fd)];
    struct msghdr message = {.msg_iov = &(struct iovec){&link->hello, sizeof link->hello},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof ring_fd)};
    ssize_t size = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno == EAGAIN ? HEARD_NOTHING_YET : HEARD_STRANGER;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(&ring_fd, CMSG_DATA(rights), sizeof ring_fd);
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    bool is_agent = size == sizeof link->hello &&
                    link->hello.secret == listener->settings->secret &&
                    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 && peer.pid > 0;
    if (is_agent) {
        link->pid = peer.pid;
        link->ring = ring_fd >= 0 ? map_ring(ring_fd) : NULL;
    }
    if (ring_fd >= 0)
        close(ring_fd);
    return is_agent ? HEARD_HELLO : HEARD_STRANGER;
}

static void drop_connection(struct link_listener *listener, size_t index) {
    int *fds = listener->quiet.items;
    close(fds[index]);
    memmove(fds + index, fds + index + 1, (--listener->quiet.count - index) * sizeof *fds);
}

/* Older connections are heard first, and again after each accept, so that the hello of a process
 * never overtakes the one from before its exec. */
bool link_accept(struct link_listener *listener, struct link *link) {
    for (;;) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && listener->file_fd >= 0)
            fd = accept4(listener->file_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0)
            vector_push(&listener->quiet, fd);
        for (size_t i = 0; i < listener->quiet.count;) {
            enum hearing heard = hear(listener, listener->quiet.items[i], link);
            if (heard == HEARD_NOTHING_YET && listener->quiet.count <= MOST_QUIET_CONNECTIONS)
                i++;
            else
                drop_connection(listener, i);
            if (heard == HEARD_HELLO)
                return true;
        }
        if (fd < 0)
            return false;
    }
}

static void take_words(struct link *link, uint64_t *words, size_t count) {
    while (count) {
        size_t index = link->position % AGENT_RING_WORDS;
        size_t run = MIN(count, AGENT_RING_WORDS - index);
        memcpy(words, link->ring->words + index, run * sizeof *words);
        memset(link->ring->words + index, 0, run * sizeof *words);
        link->position += run;
        words += run;
        count -= run;
    }
}

bool link_read(struct link *link, bool skips_unfinished, struct link_record *record) {
    while (!link->is_corrupt) {
        uint64_t *slot = &link->ring->words[link->position % AGENT_RING_WORDS];
        uint64_t first = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
        uint64_t kind = first >> 32, length = (uint32_t)first;
        if (kind == RECORD_PENDING) {
            uint64_t unread = skips_unfinished ? link->ring->reserved - link->position : 0;
            if (!unread || unread > AGENT_RING_WORDS)
                return false;
            /* A writer that had only reserved its room left it all zero. */
            length = MAX(length, 1);
        }
        link->is_corrupt = !length || length > AGENT_MOST_RECORD_WORDS || kind > RECORD_EXEC;
        if (link->is_corrupt)
            break;
        take_words(link, &first, 1);
        take_words(link, record->words, length - 1);
        record->words[length - 1] = 0;
        record->kind = (enum agent_record)kind;
        record->count = length - 1;
        if (kind != RECORD_PENDING)
            return true;
    }
    return false;
}

void link_release_room(struct link *link) {
    atomic_store_explicit(&link->ring->consumed, link->position, memory_order_release);
}

void link_stop(struct link *link) {
    link->ring->is_stopped = true;
}

void link_close(struct link *link) {
    link_stop(link);
    /* A process that runs on keeps its mapping, but need not keep the memory. */
    madvise(link->ring->words, sizeof link->ring->words, MADV_REMOVE);
    munmap(link->ring, sizeof *link->ring);
    link->ring = NULL;
}
