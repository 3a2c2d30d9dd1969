#include "readers/perf/order.h"

#include <stdbool.h>
#include <string.h>

#include "base/runs.h"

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

static bool is_earlier(const void *first, const void *second) {
    return ((const struct waiting_record *)first)->time_ns <
           ((const struct waiting_record *)second)->time_ns;
}

static void sort_waiting(struct order *order) {
    runs_sort(&order->waiting, &order->scratch, is_earlier);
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
