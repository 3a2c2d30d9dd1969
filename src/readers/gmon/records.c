#include "readers/gmon/records.h"

enum {
    TAG_HISTOGRAM,
    TAG_ARC,
    TAG_BASIC_BLOCKS
};
enum {
    UNIT_NAME_BYTES = 16
};

struct cursor {
    const uint8_t *at;
    size_t left;
    bool is_big_endian, is_cut;
};

static const uint8_t *take_bytes(struct cursor *cursor, uint64_t size) {
    cursor->is_cut |= size > cursor->left;
    if (cursor->is_cut)
        return NULL;
    cursor->at += size;
    cursor->left -= size;
    return cursor->at - size;
}

static uint64_t take_number(struct cursor *cursor, size_t size) {
    const uint8_t *bytes = take_bytes(cursor, size);
    uint64_t number = 0;
    for (size_t i = 0; bytes && i < size; i++)
        number = number << 8 | bytes[cursor->is_big_endian ? i : size - 1 - i];
    return number;
}

static bool take_histogram(struct cursor *cursor, struct gmon_records *records) {
    struct gmon_histogram histogram;
    histogram.low_pc = take_number(cursor, records->pointer_bytes);
    histogram.high_pc = take_number(cursor, records->pointer_bytes);
    histogram.bin_count = (uint32_t)take_number(cursor, sizeof(uint32_t));
    uint32_t rate_hz = (uint32_t)take_number(cursor, sizeof(uint32_t));
    take_bytes(cursor, UNIT_NAME_BYTES);
    histogram.bins = take_bytes(cursor, (uint64_t)histogram.bin_count * sizeof(uint16_t));
    if (cursor->is_cut || histogram.high_pc < histogram.low_pc)
        return false;
    records->rate_hz = records->histograms.count ? records->rate_hz : rate_hz;
    vector_push(&records->histograms, histogram);
    return true;
}

static bool take_record(struct cursor *cursor, struct gmon_records *records) {
    uint64_t tag = take_number(cursor, 1);
    if (tag == TAG_HISTOGRAM)
        return take_histogram(cursor, records);
    if (tag == TAG_BASIC_BLOCKS)
        return take_bytes(cursor, take_number(cursor, sizeof(uint32_t)) * 2 *
                                      records->pointer_bytes) != NULL;
    struct gmon_arc arc;
    arc.from_pc = take_number(cursor, records->pointer_bytes);
    arc.self_pc = take_number(cursor, records->pointer_bytes);
    arc.count = (uint32_t)take_number(cursor, sizeof(uint32_t));
    if (tag != TAG_ARC || cursor->is_cut)
        return false;
    vector_push(&records->arcs, arc);
    return true;
}

struct gmon_records gmon_records_parse(const uint8_t *bytes, size_t size, size_t pointer_bytes) {
    /* The version, 1, shows the byte order. */
    struct gmon_records records = {pointer_bytes, .is_big_endian = bytes[4] == 0};
    struct cursor cursor = {bytes + GMON_HEADER_BYTES, size - GMON_HEADER_BYTES,
                            records.is_big_endian};
    do
        records.unread_bytes = cursor.left;
    while (cursor.left && take_record(&cursor, &records));
    return records;
}

uint32_t gmon_records_bin(const struct gmon_records *records,
                          const struct gmon_histogram *histogram, uint32_t bin) {
    struct cursor cursor = {histogram->bins + (size_t)bin * sizeof(uint16_t), sizeof(uint16_t),
                            records->is_big_endian};
    return (uint32_t)take_number(&cursor, sizeof(uint16_t));
}

void gmon_records_free(struct gmon_records *records) {
    vector_free(&records->histograms);
    vector_free(&records->arcs);
}
