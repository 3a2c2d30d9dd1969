#include "device/process_stat.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"

enum {
    KERNEL_THREAD_FLAG = 0x200000,
    TICKS_PER_SECOND = 100, /* USER_HZ, which is part of the kernel's interface */
};

/* Numbered as in proc(5). */
enum field {
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_USER_TICKS = 14,
    FIELD_SYSTEM_TICKS = 15,
    FIELD_THREAD_COUNT = 20,
    FIELD_START_TICKS = 22,
    FIELD_RESIDENT_PAGES = 24,
};

bool process_stat_parse(const char *line, struct process_stat *parsed) {
    /* The name comes before the state, in brackets, and may hold brackets itself. */
    const char *name = strchr(line, '('), *name_end = strrchr(line, ')');
    if (!name || !name_end || name_end < name || strlen(name_end) <= strlen(") S"))
        return false;
    char state = name_end[strlen(") ")];
    char *next = (char *)name_end + strlen(") S");
    int64_t fields[FIELD_RESIDENT_PAGES + 1];
    for (int field = FIELD_PARENT; field <= FIELD_RESIDENT_PAGES; field++)
        fields[field] = strtoll(next, &next, 10);
    int64_t ticks = wrapping_add(fields[FIELD_USER_TICKS], fields[FIELD_SYSTEM_TICKS]);
    *parsed = (struct process_stat){
        .pid = (int32_t)strtol(line, NULL, 10),
        .parent = (int32_t)fields[FIELD_PARENT],
        .name = name + 1,
        .name_length = (size_t)(name_end - name - 1),
        /* The state is the main thread's, which can end before the others. */
        .has_ended = (state == 'Z' || state == 'X') && fields[FIELD_THREAD_COUNT] <= 1,
        .is_kernel_thread = fields[FIELD_FLAGS] & KERNEL_THREAD_FLAG,
        .cpu_time_ns = wrapping_multiply(ticks, NS_PER_SECOND / TICKS_PER_SECOND),
        .start_ticks = (uint64_t)fields[FIELD_START_TICKS],
        .resident_pages = fields[FIELD_RESIDENT_PAGES],
    };
    return true;
}
