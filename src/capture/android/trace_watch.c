#include "capture/android/trace_watch.h"

#include "base/protobuf.h"
#include "readers/perfetto/framing.h"

static void watch_clocks(struct trace_watch *watch, const Trace__ClockSnapshot *snapshot) {
    uint64_t monotonic = 0, boot = 0;
    for (size_t i = 0; i < snapshot->n_clocks; i++) {
        if (snapshot->clocks[i]->clock_id == TRACE__CLOCK_ID__MONOTONIC)
            monotonic = snapshot->clocks[i]->timestamp;
        if (snapshot->clocks[i]->clock_id == TRACE__CLOCK_ID__BOOTTIME)
            boot = snapshot->clocks[i]->timestamp;
    }
    if (monotonic && boot) {
        watch->has_clock_offset = true;
        watch->clock_offset_ns = (int64_t)(boot - monotonic);
    }
}

static void watch_packet(struct trace_watch *watch, const Trace__Packet *packet) {
    if (packet->clock_snapshot)
        watch_clocks(watch, packet->clock_snapshot);
    if (packet->service_event && packet->service_event->all_data_sources_started)
        watch->have_sources_started = true;
    if (packet->service_event && packet->service_event->tracing_started)
        watch->has_tracing_started = true;
    if (packet->perf_sample && packet->perf_sample->has_callstack_iid)
        watch->has_cpu_samples = true;
    for (size_t i = 0; packet->profile_packet && i < packet->profile_packet->n_process_dumps; i++) {
        const Trace__ProcessHeap *dump = packet->profile_packet->process_dumps[i];
        watch->has_heap_samples |= dump->n_samples > 0;
        watch->has_heap_overrun |= dump->buffer_overran || dump->client_error == 1;
        watch->was_heap_rejected |= dump->rejected_concurrent != 0;
    }
}

void trace_watch_feed(struct trace_watch *watch, const uint8_t *bytes, size_t size) {
    if (!size)
        return;
    buffer_append(&watch->partial, bytes, size);
    ProtobufCAllocator allocator = protobuf_allocator(&watch->arena);
    struct framed_packet framed;
    enum framing_status status;
    size_t used = 0;
    while ((status = framing_next(watch->partial.bytes + used, watch->partial.size - used,
                                  &framed)) == FRAMING_WHOLE) {
        Trace__Packet *packet = trace__packet__unpack(&allocator, framed.body_size, framed.body);
        if (packet)
            watch_packet(watch, packet);
        arena_reset(&watch->arena);
        used += framed.size;
    }
    buffer_consume(&watch->partial, status == FRAMING_INVALID ? watch->partial.size : used);
}

void trace_watch_free(struct trace_watch *watch) {
    buffer_free(&watch->partial);
    arena_free(&watch->arena);
}
