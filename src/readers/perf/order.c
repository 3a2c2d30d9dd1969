#include "readers/perf/order.h"

#include <stdbool.h>
#include <string.h>

enum {
    MOST_SPARE_CHUNKS = 64
};

struct chunk *order_take_chunk(struct order *order) {
    struct chunk *chunk = order->spare;
    if (chunk) {
        order->spare = chunk->next_spare;
        order->spare_count--;
    } else {
        chunk = memory_resize(NULL, 1, sizeof *chunk);
    }
    chunk->users = 1;
    chunk->size = 0;
    order->chunks_in_use++;
    return chunk;
}

void order_leave_chunk(struct order *order, struct chunk *chunk) {
    if (!chunk || --chunk->users)
        return;
    order->chunks_in_use--;
    if (order->spare_count == MOST_SPARE_CHUNKS) {
        free(chunk);
        return;
    }
    chunk->next_spare = order->spare;
    order->spare = chunk;
    order->spare_count++;
}

static size_t end_of_run(const waiting_records *records, size_t start) {
    size_t end = MIN(start + 1, records->count);
    while (end < records->count && records->items[end - 1].time_ns <= records->items[end].time_ns)
        end++;
    return end;
}

/* Merges the sorted runs in pairs. There is about one for each CPU, so few passes are needed. */
static void sort_waiting(struct order *order) {
    size_t count = order->waiting.count;
    while (end_of_run(&order->waiting, 0) < count) {
        vector_reserve(&order->scratch, count);
        const struct waiting_record *from = order->waiting.items;
        for (size_t next = 0; next < count;) {
            size_t left = next, middle = end_of_run(&order->waiting, left);
            size_t right = middle, end = end_of_run(&order->waiting, right);
            while (next < end) {
                bool is_left =
                    right == end || (left < middle && from[left].time_ns <= from[right].time_ns);
                order->scratch.items[next++] = from[is_left ? left++ : right++];
            }
        }
        waiting_records merged = order->scratch;
        order->scratch = order->waiting;
        order->waiting = merged;
        order->waiting.count = count;
    }
}

void order_release(struct order *order, uint64_t until_ns,
                   void (*apply)(void *context, const uint8_t *record), void *context) {
    sort_waiting(order);
    waiting_records *waiting = &order->waiting;
    size_t done = 0;
    for (; done < waiting->count && waiting->items[done].time_ns <= until_ns; done++) {
        apply(context, waiting->items[done].record);
        order_leave_chunk(order, waiting->items[done].chunk);
    }
    waiting->count -= done;
    if (done)
        memmove(waiting->items, waiting->items + done, waiting->count * sizeof *waiting->items);
}

uint64_t order_middle_time(struct order *order) {
    sort_waiting(order);
    return order->waiting.items[order->waiting.count / 2].time_ns;
}

void order_free(struct order *order) {
    vector_each (waiting, &order->waiting)
        order_leave_chunk(order, waiting->chunk);
    while (order->spare)
        free(order_take_chunk(order));
    vector_free(&order->waiting);
    vector_free(&order->scratch);
}
