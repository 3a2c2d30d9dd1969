/* Heap dumps, stored as the signed change of each call stack since the previous dump. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/pool.h"
#include "model/tasks.h"

struct profile;

/* Columns of the profile's `heap` table. */
enum heap_column {
    HEAP_ALLOCATED_BYTES,
    HEAP_NET_BYTES, /* allocated less freed */
    HEAP_ALLOCATED_COUNT,
    HEAP_NET_COUNT,
    HEAP_COLUMN_COUNT,
};

/* Columns of its `heap_peaks` table: the change from the previous peak. */
enum heap_peak_column {
    HEAP_PEAK_BYTES,
    HEAP_PEAK_COUNT,
    HEAP_PEAK_COLUMN_COUNT,
};

/* Every dump is listed, also one in which nothing changed. Its rows carry its time. */
struct heap_dump {
    int64_t time_ns;
    process_id process;
    string_id heap_name;
    int64_t interval_bytes; /* 0 when unknown */
};

/* These return the table, which they add on first use along with its metrics. */
struct samples *heap_changes(struct profile *profile);
struct samples *heap_peaks(struct profile *profile);
