#include "base/budget.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

enum {
    LARGEST_KERNEL_FILE = 64 << 10,
    /* Faster than pages can be filled, so the budget is not passed by much between two looks. */
    FASTEST_BYTES_PER_US = 8000,
    SHORTEST_WAIT_US = 2000,
    LONGEST_WAIT_US = 900000,
    SMALLEST_BUDGET_BYTES = 1 << 20,
};

/* The number that follows `key` in one of the kernel's files, or 0. It allocates nothing, since
 * that would reserve a heap's worth of addresses for the watching thread. */
static int64_t read_number(const char *path, const char *key) {
    char text[LARGEST_KERNEL_FILE];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = file_read_at(fd, text, sizeof text - 1, 0);
    close(fd);
    text[MAX(size, 0)] = '\0';
    const char *found = strstr(text, key);
    return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

/* The lowest limit of a group and of those above it. Cuts up `group`. */
static int64_t group_limit(const char *root, char *group, const char *file) {
    int64_t lowest = INT64_MAX;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *path = memory_format("%s%s/%s", root, group, file);
        int64_t limit = read_number(path, "");
        lowest = limit > 0 ? MIN(lowest, limit) : lowest;
        free(path);
    }
    return lowest;
}

static int64_t cgroup_limit(void) {
    struct buffer text = {0};
    file_read_all("/proc/self/cgroup", LARGEST_KERNEL_FILE, &text, NULL);
    int64_t lowest = INT64_MAX;
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        char *old = strstr(line, ":memory:");
        int64_t limit = INT64_MAX;
        if (old)
            limit = group_limit("/sys/fs/cgroup/memory", old + strlen(":memory:"),
                                "memory.limit_in_bytes");
        else if (text_starts_with(line, "0::"))
            limit = group_limit("/sys/fs/cgroup", line + strlen("0::"), "memory.max");
        lowest = MIN(lowest, limit);
    }
    buffer_free(&text);
    return lowest;
}

static int64_t machine_bytes(const char *key) {
    return read_number("/proc/meminfo", key) * 1024;
}

/* Some caches, such as ZFS's, give way without counting as available: hence the quarter. */
static int64_t default_budget(void) {
    int64_t free_bytes = machine_bytes("MemAvailable:") + machine_bytes("SwapFree:");
    int64_t quarter = machine_bytes("MemTotal:") / 4, limit = cgroup_limit();
    return (quarter ? MIN(MAX(free_bytes, quarter), limit) : limit) / 10 * 9;
}

/* Pages of files do not count, because the kernel can take them back. */
static int64_t held_bytes(void) {
    return (read_number("/proc/self/status", "RssAnon:") +
            read_number("/proc/self/status", "VmSwap:")) *
           1024;
}

/* A thread that looks also sees what libraries allocate, and costs allocation nothing. */
static void *watch(void *context) {
    const _Atomic int64_t *budget = context;
    for (int64_t room; (room = *budget - held_bytes()) > 0;)
        usleep(MIN(MAX(room / FASTEST_BYTES_PER_US, SHORTEST_WAIT_US), LONGEST_WAIT_US));
    char message[256];
    snprintf(message, sizeof message,
             "this input needs more than the memory budget of %s. Close other programs or record "
             "less, or set the budget yourself, as in STACKTOP_MEMORY=64G.",
             units_format(*budget, "bytes").text);
    memory_give_up(message);
}

bool budget_enforce(struct error *error) {
    /* There is one for the process, as there is one heap. */
    static _Atomic int64_t budget;
    const char *text = getenv("STACKTOP_MEMORY");
    int64_t bytes = 0;
    if (budget)
        return true;
    if (text && *text && !units_parse_bytes(text, &bytes, error))
        return error_prefix(error, "STACKTOP_MEMORY");
    if (text && *text && bytes < SMALLEST_BUDGET_BYTES)
        return error_set(
            error, "STACKTOP_MEMORY is %s, too little to read anything: give it a unit, as in 8G",
            units_format(bytes, "bytes").text);
    budget = bytes ? bytes : default_budget();
    pthread_t thread;
    return thread_start(&thread, watch, (void *)&budget, error) && pthread_detach(thread) == 0;
}
