#include "capture/local/rings.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/vector.h"
#include "device/cancel.h"

enum {
    DRAIN_EVERY_MS = 20,
    DRAIN_NICENESS = -15,
    /* Worth waking the consumer for, while the bytes are still in the cache. */
    LARGE_BATCH_BYTES = 1 << 20,
    MOST_QUEUED_BYTES = 256 << 20,
    /* What a batch may keep after a burst. */
    IDLE_BATCH_BYTES = 8 << 20,
};

struct ring {
    int fd;
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size;
};

struct rings {
    struct rings_layout layout;
    VECTOR(struct ring) rings;
    struct cancel *stop, *ready;
    pthread_t thread;
    bool is_running;
    pthread_mutex_t lock; /* guards the rest */
    struct rings_batch queue;
};

struct rings *rings_create(struct rings_layout layout) {
    struct rings *rings = memory_zeroed(1, sizeof *rings);
    rings->layout = layout;
    rings->stop = cancel_create();
    rings->ready = cancel_create();
    pthread_mutex_init(&rings->lock, NULL);
    return rings;
}

bool rings_add(struct rings *rings, int fd, size_t size_bytes) {
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *mapped = mmap(NULL, page_size + size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        int cause = errno;
        close(fd);
        errno = cause;
        return false;
    }
    vector_push(&rings->rings, (struct ring){fd, (void *)mapped, mapped + page_size, size_bytes});
    return true;
}

/* Records are aligned to 8 bytes, so no word wraps around the end of the ring. */
static uint64_t word_at(const struct ring *ring, uint64_t position) {
    return *(const uint64_t *)(ring->data + (position & (ring->size - 1)));
}

static void copy_out(const struct ring *ring, uint64_t position, size_t size, struct buffer *out) {
    size_t offset = position & (ring->size - 1);
    size_t before_end = MIN(size, ring->size - offset);
    buffer_append(out, ring->data + offset, before_end);
    buffer_append(out, ring->data, size - before_end);
}

/* The kernel reserves the whole stack size that was asked for, and most stacks fill a tenth. */
static void copy_sample(const struct rings *rings, const struct ring *ring, uint64_t start,
                        struct perf_event_header header, struct buffer *out) {
    if (!rings->layout.register_count) {
        copy_out(ring, start, header.size, out);
        return;
    }
    const uint64_t word = sizeof(uint64_t);
    uint64_t position = start + rings->layout.fixed_bytes;
    position += word + word_at(ring, position) * word;
    bool has_registers = word_at(ring, position) != PERF_SAMPLE_REGS_ABI_NONE;
    position += word + (has_registers ? rings->layout.register_count * word : 0);
    uint64_t reserved = word_at(ring, position);
    uint64_t used = reserved ? word_at(ring, position + word + reserved) : 0;
    /* One spare word keeps a stack that ended apart from one that filled the copy. */
    uint64_t kept = (used + 2 * word - 1) & ~(word - 1);
    if (kept >= reserved) {
        copy_out(ring, start, header.size, out);
        return;
    }
    header.size -= (uint16_t)(reserved - kept);
    buffer_append(out, &header, sizeof header);
    copy_out(ring, start + sizeof header, position - start - sizeof header, out);
    buffer_append(out, &kept, word);
    copy_out(ring, position + word, kept, out);
    buffer_append(out, &used, word);
}

static void drain_ring(struct rings *rings, const struct ring *ring) {
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    struct rings_batch *queue = &rings->queue;
    for (uint64_t tail = ring->page->data_tail; tail < head;) {
        struct perf_event_header header;
        memcpy(&header, ring->data + (tail & (ring->size - 1)), sizeof header);
        /* Other records are small, and without them later samples would get wrong names. */
        if (header.type != PERF_RECORD_SAMPLE)
            copy_out(ring, tail, header.size, &queue->records);
        else if (queue->records.size < MOST_QUEUED_BYTES)
            copy_sample(rings, ring, tail, header, &queue->records);
        else
            queue->dropped_samples++;
        tail += header.size;
    }
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

static void drain_all(struct rings *rings) {
    pthread_mutex_lock(&rings->lock);
    rings->queue.taken_ns = clock_now_ns();
    vector_each (ring, &rings->rings)
        drain_ring(rings, ring);
    if (rings->queue.records.size >= LARGE_BATCH_BYTES)
        cancel_trigger(rings->ready);
    pthread_mutex_unlock(&rings->lock);
}

static void *drain_until_stopped(void *argument) {
    struct rings *rings = argument;
    /* Where it is allowed, this keeps a busy machine from costing records. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), DRAIN_NICENESS);
    size_t count = rings->rings.count;
    struct pollfd *waits = memory_zeroed(count + 1, sizeof *waits);
    for (size_t i = 0; i < count; i++)
        waits[i] = (struct pollfd){rings->rings.items[i].fd, POLLIN};
    waits[count] = (struct pollfd){cancel_fd(rings->stop), POLLIN};
    while (!waits[count].revents) {
        poll(waits, count + 1, DRAIN_EVERY_MS);
        drain_all(rings);
    }
    free(waits);
    return NULL;
}

bool rings_start(struct rings *rings, struct error *error) {
    rings->is_running = thread_start(&rings->thread, drain_until_stopped, rings, error);
    return rings->is_running;
}

void rings_stop(struct rings *rings) {
    if (!rings->is_running)
        return;
    cancel_trigger(rings->stop);
    pthread_join(rings->thread, NULL);
    rings->is_running = false;
}

void rings_free(struct rings *rings) {
    if (!rings)
        return;
    rings_stop(rings);
    vector_each (ring, &rings->rings) {
        munmap(ring->page, (size_t)sysconf(_SC_PAGESIZE) + ring->size);
        close(ring->fd);
    }
    vector_free(&rings->rings);
    buffer_free(&rings->queue.records);
    cancel_free(rings->stop);
    cancel_free(rings->ready);
    pthread_mutex_destroy(&rings->lock);
    free(rings);
}

void rings_take(struct rings *rings, struct rings_batch *batch) {
    if (batch->records.capacity > IDLE_BATCH_BYTES)
        buffer_free(&batch->records);
    struct buffer empty = batch->records;
    empty.size = 0;
    pthread_mutex_lock(&rings->lock);
    *batch = rings->queue;
    rings->queue = (struct rings_batch){.records = empty, .taken_ns = batch->taken_ns};
    cancel_reset(rings->ready);
    pthread_mutex_unlock(&rings->lock);
}

int rings_ready_fd(const struct rings *rings) {
    return cancel_fd(rings->ready);
}
