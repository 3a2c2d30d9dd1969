/* Arithmetic on numbers that come from files, where overflow must not be undefined. */
#pragma once

#include <stdint.h>

static inline int64_t wrapping_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t wrapping_subtract(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static inline int64_t wrapping_multiply(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static inline int64_t saturating_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b > 0 ? INT64_MAX : INT64_MIN) : sum;
}

static inline int64_t magnitude(int64_t value) {
    return value == INT64_MIN ? INT64_MAX : value < 0 ? -value : value;
}

/* Rounds to the nearest integer that fits; NaN gives 0. */
static inline int64_t round_to_integer(double value) {
    if (value >= 0x1p63)
        return INT64_MAX;
    if (value > -0x1p63)
        return (int64_t)__builtin_round(value);
    return value < 0 ? INT64_MIN : 0;
}
