/* The monotonic clock, for deadlines and rates. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

static inline int64_t clock_read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline int64_t clock_now_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* What is left until a deadline, rounded up, as poll() takes it. */
static inline int clock_ms_until(int64_t deadline_ns) {
    int64_t left_ns = deadline_ns - clock_now_ns();
    if (left_ns <= 0)
        return 0;
    return left_ns / NS_PER_MS >= INT32_MAX ? INT32_MAX : (int)((left_ns - 1) / NS_PER_MS + 1);
}
