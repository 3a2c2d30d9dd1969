#include "readers/perfetto/batches.h"

#include "base/thread.h"
#include "readers/perfetto/expand.h"
#include "readers/perfetto/framing.h"

enum {
    BATCH_BYTES = 24 << 10, /* so that what it decodes to is still in the cache when it is read */
    BATCH_SLOTS = 8,
    SHARED_RUN_BYTES = 4 * BATCH_BYTES,
    /* Past this, a batch leaves its compressed packets to be expanded one by one as they are read.
     */
    EXPANDED_AHEAD_BYTES = 2 << 20,
};

struct batch {
    const uint8_t *bytes;
    size_t size;
    VECTOR(struct packet) packets;
    struct arena arena;
    bool is_decoded;
} __attribute__((aligned(64)));

struct batches {
    struct batch slots[BATCH_SLOTS];
    struct batch contents; /* of a compressed packet */
    packet_reader *read;
    void *owner;
    pthread_t helper;
    bool has_helper;

    pthread_mutex_t lock; /* guards the rest, and `is_decoded` */
    pthread_cond_t changed;
    const uint8_t *unclaimed;
    size_t unclaimed_size;
    size_t claimed_count, read_count;
    bool is_closing;
};

/* Gives the batch the first packets of a run. False when no whole one is there. */
static bool cut(struct batch *batch, const uint8_t *bytes, size_t size) {
    struct framed_packet first;
    if (framing_next(bytes, size, &first) != FRAMING_WHOLE)
        return false;
    batch->bytes = bytes;
    batch->size = framing_whole_size(bytes, MAX(first.size, MIN(size, BATCH_BYTES)));
    return true;
}

static void decode(struct batch *batch, size_t expansion_budget) {
    arena_reset(&batch->arena);
    batch->packets.count = 0;
    size_t expanded_size = 0;
    struct framed_packet framed;
    for (size_t at = 0; at < batch->size; at += framed.size) {
        framing_next(batch->bytes + at, batch->size - at, &framed);
        vector_reserve(&batch->packets, batch->packets.count + 1);
        struct packet *packet = &batch->packets.items[batch->packets.count++];
        packet_decode(packet, framed.body, framed.body_size, &batch->arena);
        if (packet_is_compressed(packet) && expanded_size < expansion_budget) {
            struct compressed_packets *compressed = packet->payload;
            expand_packets(compressed);
            expanded_size += compressed->expanded.capacity;
        }
    }
}

static bool read_compressed(struct batches *batches, struct compressed_packets *compressed) {
    expand_packets(compressed);
    if (!compressed->is_expanded)
        return false;
    const struct buffer *run = &compressed->expanded;
    struct batch *batch = &batches->contents;
    for (size_t at = 0; at < run->size; at += batch->size) {
        if (!cut(batch, run->bytes + at, run->size - at))
            return false;
        decode(batch, 0);
        vector_each (packet, &batch->packets)
            batches->read(batches->owner, packet);
    }
    return true;
}

static void read_batch(struct batches *batches, const struct batch *batch) {
    vector_each (packet, &batch->packets) {
        struct compressed_packets *compressed =
            packet_is_compressed(packet) ? packet->payload : NULL;
        if (!compressed || !read_compressed(batches, compressed))
            batches->read(batches->owner, packet);
        if (compressed)
            buffer_free(&compressed->expanded);
    }
}

/* Called with the lock, which it gives up while it decodes. False when there is nothing to do. */
static bool decode_next(struct batches *batches) {
    struct batch *batch = &batches->slots[batches->claimed_count % BATCH_SLOTS];
    if (batches->claimed_count - batches->read_count == BATCH_SLOTS ||
        !cut(batch, batches->unclaimed, batches->unclaimed_size))
        return false;
    batches->claimed_count++;
    batches->unclaimed += batch->size;
    batches->unclaimed_size -= batch->size;
    pthread_mutex_unlock(&batches->lock);
    decode(batch, EXPANDED_AHEAD_BYTES);
    pthread_mutex_lock(&batches->lock);
    batch->is_decoded = true;
    pthread_cond_signal(&batches->changed);
    return true;
}

static void *help(void *argument) {
    struct batches *batches = argument;
    pthread_mutex_lock(&batches->lock);
    while (!batches->is_closing)
        if (!decode_next(batches))
            pthread_cond_wait(&batches->changed, &batches->lock);
    pthread_mutex_unlock(&batches->lock);
    return NULL;
}

/* Called with the lock, which it gives up while it reads. False when the next is not decoded. */
static bool read_next(struct batches *batches) {
    struct batch *batch = &batches->slots[batches->read_count % BATCH_SLOTS];
    if (!batch->is_decoded)
        return false;
    pthread_mutex_unlock(&batches->lock);
    read_batch(batches, batch);
    pthread_mutex_lock(&batches->lock);
    batch->is_decoded = false;
    batches->read_count++;
    /* A helper that is ahead sleeps until there is room for several batches. */
    if (batches->claimed_count - batches->read_count == BATCH_SLOTS / 2)
        pthread_cond_signal(&batches->changed);
    return true;
}

size_t batches_read(struct batches *batches, const uint8_t *bytes, size_t size) {
    /* Without a helper, the caller's thread does it all. */
    if (size >= SHARED_RUN_BYTES && !batches->has_helper)
        batches->has_helper = thread_start(&batches->helper, help, batches, NULL);
    pthread_mutex_lock(&batches->lock);
    batches->unclaimed = bytes;
    batches->unclaimed_size = size;
    if (size >= SHARED_RUN_BYTES)
        pthread_cond_signal(&batches->changed);
    for (;;) {
        if (read_next(batches) || decode_next(batches))
            continue;
        if (batches->read_count == batches->claimed_count)
            break;
        pthread_cond_wait(&batches->changed, &batches->lock);
    }
    size -= batches->unclaimed_size;
    batches->unclaimed_size = 0;
    pthread_mutex_unlock(&batches->lock);
    return size;
}

struct batches *batches_create(packet_reader *read, void *owner) {
    struct batches *batches =
        memory_check(aligned_alloc(_Alignof(struct batches), sizeof *batches));
    *batches = (struct batches){.read = read, .owner = owner};
    pthread_mutex_init(&batches->lock, NULL);
    pthread_cond_init(&batches->changed, NULL);
    return batches;
}

static void free_batch(struct batch *batch) {
    vector_free(&batch->packets);
    arena_free(&batch->arena);
}

void batches_free(struct batches *batches) {
    pthread_mutex_lock(&batches->lock);
    batches->is_closing = true;
    pthread_cond_signal(&batches->changed);
    pthread_mutex_unlock(&batches->lock);
    if (batches->has_helper)
        pthread_join(batches->helper, NULL);
    for (size_t i = 0; i < BATCH_SLOTS; i++)
        free_batch(&batches->slots[i]);
    free_batch(&batches->contents);
    pthread_cond_destroy(&batches->changed);
    pthread_mutex_destroy(&batches->lock);
    free(batches);
}
