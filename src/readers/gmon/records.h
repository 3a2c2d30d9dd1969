/* The records of a gmon.out: histograms of the program counter, and counted calls. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct gmon_histogram {
    uint64_t low_pc, high_pc;
    uint32_t bin_count;
    const uint8_t *bins; /* two bytes each, in the file's byte order */
};

struct gmon_arc {
    uint64_t from_pc, self_pc;
    uint32_t count;
};

struct gmon_records {
    size_t pointer_bytes; /* the file does not say, so the caller does */
    bool is_big_endian;
    uint32_t rate_hz;
    VECTOR(struct gmon_histogram) histograms;
    VECTOR(struct gmon_arc) arcs;
    size_t unread_bytes; /* from a record that is cut or unknown */
};

enum {
    GMON_HEADER_BYTES = 20
};

/* The bytes hold the header, and must outlive the records. */
struct gmon_records gmon_records_parse(const uint8_t *bytes, size_t size, size_t pointer_bytes);
uint32_t gmon_records_bin(const struct gmon_records *records,
                          const struct gmon_histogram *histogram, uint32_t bin);
void gmon_records_free(struct gmon_records *records);
