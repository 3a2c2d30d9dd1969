#include "readers/perf/record.h"

#include "base/memory.h"

/* Newer than some kernel headers. */
enum {
    FORMAT_LOST = 1 << 4,
    BRANCH_HARDWARE_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
};

enum {
    WORD = sizeof(uint64_t),
    FORMAT_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    FIELDS_BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
    FIELDS_BEFORE_ID = FIELDS_BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
    TRAILER_FROM_ID = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | TRAILER_FROM_ID | PERF_SAMPLE_IDENTIFIER,
};

static size_t count_bits(uint64_t bits) {
    return (size_t)__builtin_popcountll(bits);
}

static uint64_t word_at(struct cursor body, size_t index) {
    cursor_take(&body, index, WORD);
    return cursor_u64(&body);
}

static struct cursor last_words(struct cursor body, size_t count) {
    cursor_take(&body, body.left - count * WORD, 1);
    return body;
}

struct cursor record_take(struct cursor *records) {
    const size_t header_size = sizeof(struct perf_event_header);
    size_t size = records->left >= header_size ? record_header(records->at).size : 0;
    return cursor_part(records, size >= header_size ? size : UINT64_MAX);
}

struct perf_event_attr record_read_attr(struct cursor bytes) {
    struct perf_event_attr attr = {0};
    if (bytes.left)
        memcpy(&attr, bytes.at, MIN(bytes.left, sizeof attr));
    return attr;
}

uint64_t record_event_id(const struct perf_event_attr *attr, const uint8_t *record) {
    uint64_t fields = attr->sample_type;
    bool has_identifier = fields & PERF_SAMPLE_IDENTIFIER;
    if (!has_identifier && !(fields & PERF_SAMPLE_ID))
        return 0;
    struct cursor body = record_body(record);
    if (record_header(record).type == PERF_RECORD_SAMPLE)
        return word_at(body, has_identifier ? 0 : count_bits(fields & FIELDS_BEFORE_ID));
    if (!attr->sample_id_all)
        return 0;
    return word_at(last_words(body, has_identifier ? 1 : count_bits(fields & TRAILER_FROM_ID)), 0);
}

uint64_t record_time(const struct perf_event_attr *attr, const uint8_t *record) {
    if (!(attr->sample_type & PERF_SAMPLE_TIME))
        return 0;
    if (record_header(record).type != PERF_RECORD_SAMPLE)
        return record_read_trailer(attr, record).time_ns;
    return word_at(record_body(record), count_bits(attr->sample_type & FIELDS_BEFORE_TIME));
}

static inline uint64_t take_if(struct cursor *body, bool is_present, uint64_t otherwise) {
    return is_present ? cursor_u64(body) : otherwise;
}

struct record_trailer record_read_trailer(const struct perf_event_attr *attr,
                                          const uint8_t *record) {
    uint64_t fields = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
    struct cursor trailer = last_words(record_body(record), count_bits(fields));
    uint64_t task = take_if(&trailer, fields & PERF_SAMPLE_TID, UINT64_MAX);
    uint64_t time_ns = take_if(&trailer, fields & PERF_SAMPLE_TIME, 0);
    return (struct record_trailer){(int32_t)task, (int32_t)(task >> 32), time_ns};
}

/* A group states its times once, before its members; a lone counter, after its value. */
static size_t counter_size(uint64_t format) {
    uint64_t times = format & PERF_FORMAT_GROUP ? 0 : FORMAT_TIMES;
    return (1 + count_bits(format & (times | PERF_FORMAT_ID | FORMAT_LOST))) * WORD;
}

static struct cursor take_counters(struct cursor *body, uint64_t format) {
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(body);
        cursor_take(body, count_bits(format & FORMAT_TIMES), WORD);
    }
    return cursor_part(body, MIN(count, UINT16_MAX) * counter_size(format));
}

bool record_next_counter(const struct perf_event_attr *attr, struct cursor *counters, uint64_t *id,
                         uint64_t *value) {
    uint64_t format = attr->read_format;
    struct cursor counter = cursor_part(counters, counter_size(format));
    *value = cursor_u64(&counter);
    *id = word_at(counter, format & PERF_FORMAT_GROUP ? 0 : count_bits(format & FORMAT_TIMES));
    return !counter.failed && format & PERF_FORMAT_ID;
}

static void take_branches(const struct perf_event_attr *attr, struct cursor *body,
                          struct sample_record *sample) {
    uint64_t count = cursor_u64(body);
    take_if(body, attr->branch_sample_type & BRANCH_HARDWARE_INDEX, 0);
    sample->branches = cursor_take(body, count, sizeof(struct perf_branch_entry));
    if (attr->branch_sample_type & BRANCH_COUNTERS)
        cursor_take(body, count, WORD);
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        sample->branch_count = count;
}

static void take_user_state(const struct perf_event_attr *attr, struct cursor *body,
                            struct sample_record *sample) {
    sample->register_abi = take_if(body, attr->sample_type & PERF_SAMPLE_REGS_USER, 0);
    if (sample->register_abi)
        sample->registers = cursor_take(body, count_bits(attr->sample_regs_user), WORD);
    uint64_t room = take_if(body, attr->sample_type & PERF_SAMPLE_STACK_USER, 0);
    if (room) {
        sample->stack = cursor_take(body, room, 1);
        uint64_t used = cursor_u64(body);
        sample->stack_size = MIN(used, room);
        sample->stack_room = room;
    }
}

bool record_read_sample(const struct perf_event_attr *attr, const uint8_t *record,
                        struct sample_record *sample) {
    uint64_t fields = attr->sample_type;
    struct cursor body = record_body(record);
    *sample =
        (struct sample_record){.mode = record_header(record).misc & PERF_RECORD_MISC_CPUMODE_MASK};
    take_if(&body, fields & PERF_SAMPLE_IDENTIFIER, 0);
    sample->ip = take_if(&body, fields & PERF_SAMPLE_IP, 0);
    uint64_t task = take_if(&body, fields & PERF_SAMPLE_TID, UINT64_MAX);
    sample->pid = (int32_t)task;
    sample->tid = (int32_t)(task >> 32);
    sample->time_ns = take_if(&body, fields & PERF_SAMPLE_TIME, 0);
    take_if(&body, fields & PERF_SAMPLE_ADDR, 0);
    take_if(&body, fields & PERF_SAMPLE_ID, 0);
    take_if(&body, fields & PERF_SAMPLE_STREAM_ID, 0);
    sample->cpu = (uint32_t)take_if(&body, fields & PERF_SAMPLE_CPU, UINT32_MAX);
    sample->period = take_if(&body, fields & PERF_SAMPLE_PERIOD, attr->sample_period);
    if (fields & PERF_SAMPLE_READ)
        sample->counters = take_counters(&body, attr->read_format);
    sample->chain_count = take_if(&body, fields & PERF_SAMPLE_CALLCHAIN, 0);
    sample->chain = cursor_take(&body, sample->chain_count, WORD);
    if (fields & PERF_SAMPLE_RAW)
        cursor_take(&body, cursor_u32(&body), 1);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        take_branches(attr, &body, sample);
    take_user_state(attr, &body, sample);
    return !body.failed;
}
