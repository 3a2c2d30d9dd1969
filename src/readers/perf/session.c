#include "readers/perf/session.h"

#include "base/clock.h"
#include "readers/perf/apply.h"
#include "readers/perf/event_names.h"
#include "symbols/unwind.h"

enum {
    /* For recordings that mark no rounds. */
    MOST_WAITING_CHUNKS = (1 << 30) / CHUNK_BYTES,
    MOST_WAITING_RECORDS = 16 << 20,
};

struct perf_session *perf_session_create(struct profile *profile, struct binaries *binaries,
                                         enum images_origin origin) {
    struct perf_session *session = memory_zeroed(1, sizeof *session);
    session->profile = session->processes.profile = session->tally.profile = profile;
    session->images = session->processes.images = images_create(profile, binaries, origin);
    session->kernel_space = address_space_create(session->images, ADDRESS_SPACE_KERNEL);
    return session;
}

void perf_session_free(struct perf_session *session) {
    if (!session)
        return;
    order_leave_chunk(&session->order, session->copies);
    order_free(&session->order);
    if (session->unwinder)
        unwinder_free(session->unwinder);
    processes_free(&session->processes);
    address_space_free(session->kernel_space);
    images_free(session->images);
    tally_free(&session->tally);
    vector_free(&session->attrs);
    vector_free(&session->source_events);
    vector_free(&session->last_counts);
    vector_free(&session->kernel_chain);
    vector_free(&session->user_chain);
    map_free(&session->sources);
    map_free(&session->last_count_ids);
    free(session);
}

struct images *perf_session_images(const struct perf_session *session) {
    return session->images;
}

size_t perf_session_add_event(struct perf_session *session, const struct perf_event_attr *attr) {
    char *name = event_generic_name(attr);
    struct tally_event event = {
        .name = profile_intern(session->profile, name),
        .is_untimed = !(attr->sample_type & PERF_SAMPLE_TIME),
    };
    free(name);
    if (attr->freq && attr->sample_freq)
        event.period_ns = (int64_t)((uint64_t)NS_PER_SECOND / attr->sample_freq);
    vector_push(&session->tally.events, event);
    vector_push(&session->attrs, *attr);
    if (session->images->is_live && !attr->exclude_kernel)
        kernel_start_reading(&session->images->kernel);
    return session->attrs.count - 1;
}

void perf_session_add_id(struct perf_session *session, size_t event, uint64_t id) {
    if (event >= session->attrs.count || map_get(&session->sources, id))
        return;
    vector_push(&session->source_events, (uint32_t)event);
    map_put(&session->sources, id, (uint32_t)session->source_events.count);
}

struct samples *perf_session_samples(const struct perf_session *session, size_t event) {
    return session->tally.events.items[event].samples;
}

void perf_session_add_running(struct perf_session *session, int64_t pid) {
    processes_add_running(&session->processes, (int32_t)pid);
}

void perf_session_take(struct perf_session *session, const uint8_t *record, struct chunk *chunk) {
    if (!session->attrs.count) {
        troubles_add(&session->troubles, TROUBLE_MALFORMED_RECORD, 1);
        return;
    }
    /* simpleperf has sorted its records, and the mappings that it adds rely on their place. */
    uint64_t time_ns =
        chunk && !session->images->is_simpleperf
            ? record_time(&session->attrs.items[apply_find_event(session, record)], record)
            : 0;
    if (!time_ns || time_ns == UINT64_MAX) {
        apply_record(session, record);
        return;
    }
    struct order *order = &session->order;
    order_add(order, (struct waiting_record){time_ns, record, chunk});
    if (order->chunks_in_use > MOST_WAITING_CHUNKS || order->waiting.count > MOST_WAITING_RECORDS)
        order_release(order, order_middle_time(order), apply_record, session);
}

void perf_session_queue(struct perf_session *session, const uint8_t *records, size_t size) {
    for (struct cursor rest = {records, size}; rest.left;) {
        struct cursor record = record_take(&rest);
        if (record.failed) {
            troubles_add(&session->troubles, TROUBLE_MALFORMED_RECORD, 1);
            return;
        }
        if (!session->copies || record.left > CHUNK_BYTES - session->copies->size) {
            order_leave_chunk(&session->order, session->copies);
            session->copies = order_take_chunk(&session->order);
        }
        struct chunk *chunk = session->copies;
        const uint8_t *copy = memcpy(chunk->bytes + chunk->size, record.at, record.left);
        chunk->size += record.left;
        perf_session_take(session, copy, chunk);
    }
}

void perf_session_publish(struct perf_session *session) {
    struct images *images = session->images;
    uint64_t losses = MAX(session->announced_losses, session->summed_losses);
    if (losses > session->reported_losses) {
        troubles_add(&session->troubles, TROUBLE_RING_OVERRAN, losses - session->reported_losses);
        session->reported_losses = losses;
    }
    troubles_report(&session->troubles, &session->profile->health, images->is_live);
    tally_choose_main(&session->tally);
    kernel_name_frames(&images->kernel, session->profile, &images->provenance, false);
    images->round++;
}

void perf_session_end_round(struct perf_session *session) {
    order_release(&session->order, session->round_limit_ns, apply_record, session);
    session->round_limit_ns = session->order.latest_ns;
}

void perf_session_release(struct perf_session *session, int64_t until_ns) {
    order_release(&session->order, (uint64_t)MAX(until_ns, 0), apply_record, session);
    perf_session_publish(session);
}

void perf_session_finish(struct perf_session *session) {
    struct images *images = session->images;
    order_release(&session->order, UINT64_MAX, apply_record, session);
    kernel_name_frames(&images->kernel, session->profile, &images->provenance, true);
    processes_finish(&session->processes);
    perf_session_publish(session);
    tally_finish(&session->tally);
}
