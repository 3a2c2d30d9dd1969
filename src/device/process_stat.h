/* A line of Linux's /proc/PID/stat, from this machine or another. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct process_stat {
    int32_t pid, parent;
    const char *name; /* points into the line, and has no NUL; the kernel cuts it to 15 bytes */
    size_t name_length;
    bool has_ended; /* every thread has, though the parent may not have noticed yet */
    bool is_kernel_thread;
    int64_t cpu_time_ns;
    uint64_t start_ticks;
    int64_t resident_pages;
};

/* Fails for any other text. */
bool process_stat_parse(const char *line, struct process_stat *parsed);
