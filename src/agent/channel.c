#include "agent/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    NAP_NS = 250 * 1000,
    NAPS_PER_MS = 4,
    /* Writers that can wait leave this much to signal handlers, which cannot. */
    SPARE_WORDS = AGENT_RING_WORDS / 16,
    NAPS_PER_PROBE = 50 * NAPS_PER_MS,
    /* Every new process waits this long for a recorder with a full backlog, so it is short. */
    NAPS_TO_CONNECT = 100 * NAPS_PER_MS,
    UNMAPPED_UID = 65534,
};

#define INITIAL_USER_NAMESPACE 0xeffffffdU

/* A forked child finds this zeroed. */
struct channel {
    atomic_bool is_claimed;
    struct agent_ring *_Atomic ring;
    _Atomic uint64_t stalled_at; /* one more than `consumed` was when patience ran out */
};

static struct channel *channel;

/* A forked child inherits this, and keeps it until it has a ring of its own. */
static struct {
    struct agent_ring *ring;
    ino_t network; /* the namespace from which the recorder was reached */
    atomic_bool uses_file;
} lineage;

/* With ppoll, because sleeping would spoil the kernel's note of how to resume the sleep that an
 * attaching recorder interrupted. */
static void nap(void) {
    syscall(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = NAP_NS}, NULL, 0);
}

/* 0 where /proc cannot tell. */
static ino_t find_namespace(const char *link) {
    struct stat status;
    return stat(link, &status) == 0 ? status.st_ino : 0;
}

static ino_t find_network(void) {
    return find_namespace("/proc/thread-self/ns/net");
}

/* Once the recorder has gone, any user can listen on its address, and would be sent this program's
 * addresses. Inside a user namespace, the recorder's user may have no number. */
static bool is_stranger(int fd) {
    struct ucred peer = {0};
    syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (!peer.uid || peer.uid == getuid() || peer.uid == geteuid())
        return false;
    return peer.uid != UNMAPPED_UID ||
           find_namespace("/proc/thread-self/ns/user") == INITIAL_USER_NAMESPACE;
}

static int connect_to(bool is_file) {
    struct sockaddr_un address;
    socklen_t length = agent_socket_address(&agent_settings, is_file, &address);
    int fd = (int)syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return fd;
    bool is_connected = syscall(SYS_connect, fd, &address, length) == 0;
    if (is_connected && !is_stranger(fd))
        return fd;
    int cause = is_connected ? ECONNREFUSED : errno;
    syscall(SYS_close, fd);
    errno = cause;
    return -1;
}

/* Returns the socket, or -1 with errno set. */
static int connect_to_recorder(void) {
    int fd = connect_to(false);
    if (fd >= 0 || errno != ECONNREFUSED)
        return fd;
    if ((fd = connect_to(true)) >= 0)
        lineage.uses_file = true;
    else if (errno != EAGAIN)
        errno = ECONNREFUSED;
    return fd;
}

bool channel_is_recorder_alive(void) {
    int fd = connect_to_recorder();
    if (fd < 0)
        return errno != ECONNREFUSED;
    syscall(SYS_close, fd);
    return true;
}

/* False when this thread has entered a network namespace from which there is none. */
static bool find_way_to_recorder(void) {
    struct agent_ring *ring = lineage.ring;
    if (!ring || ring->is_stopped || (!lineage.uses_file && find_network() == lineage.network) ||
        channel_is_recorder_alive())
        return true;
    /* The file was there, so it is hidden now, or the recorder is dead. */
    if (lineage.uses_file)
        return false;
    atomic_compare_exchange_strong(&ring->file_request, &(uint64_t){FILE_UNASKED}, FILE_ASKED);
    for (int naps = 0; naps < AGENT_PATIENCE_MS * NAPS_PER_MS; naps++) {
        if (ring->file_request != FILE_ASKED || ring->is_stopped)
            break;
        nap();
    }
    ring->file_request = FILE_ANSWERED;
    return channel_is_recorder_alive();
}

void channel_tell_of_missed_program(void) {
    if (lineage.ring)
        lineage.ring->has_missed_program = true;
}

void channel_prepare_exec(void) {
    if (!find_way_to_recorder())
        channel_tell_of_missed_program();
}

/* Returns false with errno set. */
static bool send_hello(int ring_fd, uint64_t flags) {
    struct agent_hello hello = {.secret = agent_settings.secret, .flags = flags};
    syscall(SYS_prctl, PR_GET_NAME, hello.name);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof ring_fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    *rights = (struct cmsghdr){CMSG_LEN(sizeof ring_fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &ring_fd, sizeof ring_fd);

    int fd = connect_to_recorder();
    if (fd < 0)
        return false;
    bool is_sent = syscall(SYS_sendmsg, fd, &message, MSG_NOSIGNAL) == sizeof hello;
    int cause = errno;
    syscall(SYS_close, fd);
    errno = cause;
    return is_sent;
}

static bool hand_over(int ring_fd, uint64_t flags) {
    for (int naps = 0; !send_hello(ring_fd, flags); naps++) {
        if ((errno != EAGAIN && errno != ETOOMANYREFS) || naps == NAPS_TO_CONNECT)
            return false;
        nap();
    }
    return true;
}

static struct agent_ring *share_ring(int fd, uint64_t flags) {
    size_t size = sizeof(struct agent_ring);
    /* Growing a file past this limit would kill the program with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size)
        return NULL;
    if (syscall(SYS_ftruncate, fd, size) != 0 ||
        syscall(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        return NULL;
    void *ring = (void *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return NULL;
    if (hand_over(fd, flags))
        return ring;
    syscall(SYS_munmap, ring, size);
    return NULL;
}

static struct agent_ring *make_ring(uint64_t flags) {
    int fd = (int)syscall(SYS_memfd_create, "stacktop", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return NULL;
    struct agent_ring *ring = share_ring(fd, flags);
    syscall(SYS_close, fd);
    return ring;
}

bool channel_open(uint64_t flags) {
    if (!channel && !(channel = agent_map_private(sizeof *channel)))
        return false;
    channel->is_claimed = true;
    channel->stalled_at = 0;
    struct agent_ring *ring = find_way_to_recorder() ? make_ring(flags) : NULL;
    if (!ring) {
        channel_tell_of_missed_program();
        return false;
    }
    struct agent_ring *parents_ring = flags & HELLO_FORKED ? lineage.ring : NULL;
    lineage.network = find_network();
    channel->ring = lineage.ring = ring;
    if (parents_ring)
        syscall(SYS_munmap, parents_ring, sizeof *parents_ring);
    return true;
}

/* The ring stays mapped, for threads that are in the middle of a record. */
void channel_close(void) {
    if (channel)
        channel->ring = NULL;
}

static struct agent_ring *open_ring(void) {
    struct agent_ring *ring = channel ? channel->ring : NULL;
    return ring && !ring->is_stopped ? ring : NULL;
}

bool channel_is_open(void) {
    return open_ring() != NULL;
}

bool channel_claim_after_fork(void) {
    return channel && !channel->is_claimed && !atomic_exchange(&channel->is_claimed, true);
}

void channel_count_dropped(enum agent_record kind) {
    struct agent_ring *ring = open_ring();
    if (ring && kind == RECORD_SAMPLE)
        ring->dropped_samples++;
    if (ring && (kind == RECORD_ALLOCATION || kind == RECORD_FREE))
        ring->dropped_heap_records++;
}

bool channel_drops_early(void) {
    struct agent_ring *ring = channel->stalled_at ? open_ring() : NULL;
    if (!ring || channel->stalled_at != ring->consumed + 1)
        return false;
    channel_count_dropped(RECORD_ALLOCATION);
    return true;
}

/* Returns whether the recorder has read on from `consumed`. */
static bool wait_for_progress(struct agent_ring *ring, uint64_t consumed) {
    int saved_errno = errno;
    for (uint64_t naps = 1; ring->consumed == consumed; naps++) {
        if (ring->is_stopped || channel->stalled_at == consumed + 1)
            break;
        if (naps > AGENT_PATIENCE_MS * NAPS_PER_MS ||
            (naps % NAPS_PER_PROBE == 0 && !channel_is_recorder_alive()))
            channel->stalled_at = consumed + 1;
        else
            nap();
    }
    errno = saved_errno;
    return ring->consumed != consumed;
}

static void store_first_word(const struct record *record, uint64_t word) {
    __atomic_store_n(&record->ring->words[record->start % AGENT_RING_WORDS], word,
                     __ATOMIC_RELEASE);
}

bool channel_begin(struct record *record, enum agent_record kind, size_t words, bool may_wait) {
    struct agent_ring *ring = open_ring();
    if (!ring)
        return false;
    uint64_t length = words + 1, start;
    for (;;) {
        uint64_t consumed = ring->consumed;
        start = ring->reserved;
        if (start + length - consumed <= AGENT_RING_WORDS - (may_wait ? SPARE_WORDS : 0)) {
            if (atomic_compare_exchange_weak(&ring->reserved, &start, start + length))
                break;
        } else if (ring->consumed == consumed && !(may_wait && wait_for_progress(ring, consumed))) {
            channel_count_dropped(kind);
            return false;
        }
    }
    *record = (struct record){ring, start, start + 1};
    store_first_word(record, length);
    return true;
}

void channel_put(struct record *record, const void *bytes, size_t size) {
    uint64_t *words = record->ring->words;
    size_t index = record->next % AGENT_RING_WORDS;
    size_t room = (AGENT_RING_WORDS - index) * sizeof *words;
    memcpy(words + index, bytes, size < room ? size : room);
    if (size > room)
        memcpy(words, (const char *)bytes + room, size - room);
    record->next += (size + sizeof *words - 1) / sizeof *words;
}

void channel_commit(const struct record *record, enum agent_record kind) {
    store_first_word(record, (uint64_t)kind << 32 | (record->next - record->start));
}

bool channel_send_text(enum agent_record kind, const char *text, bool may_wait) {
    size_t size = strlen(text) + 1, words = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    struct record record;
    if (words >= AGENT_MOST_RECORD_WORDS || !channel_begin(&record, kind, words, may_wait))
        return false;
    channel_put(&record, text, size);
    channel_commit(&record, kind);
    return true;
}
