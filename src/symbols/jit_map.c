#include "symbols/jit_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/map.h"
#include "base/vector.h"
#include "symbols/span.h"

enum {
    READ_STEP = 1 << 20,
    /* Each level's buckets are this many bits wider than those of the one below. */
    LEVEL_BITS = 10,
    LEVEL_COUNT = 4,
};

/* Code is filed in the one or two buckets that it touches, on the first level whose buckets are as
 * large as it is. So adding a line sorts nothing, and a bucket lists the newest code first. */
struct filing {
    uint64_t start, size;
    const char *name;
    uint32_t older; /* index + 1 */
};

struct jit_map {
    int folder, fd;
    char name[48];
    bool is_running;
    uint64_t offset;
    struct buffer unread;
    struct arena names;
    VECTOR(struct filing) filings;
    struct map buckets[LEVEL_COUNT];
};

/* The last number of the line "NSpid:" is the pid that the process knows itself by. */
static int64_t innermost_pid(int64_t pid) {
    char *path = memory_format("/proc/%" PRId64 "/status", pid);
    struct buffer status = {0};
    char *line = file_read_all(path, READ_STEP, &status, NULL)
                     ? strstr(buffer_text(&status), "\nNSpid:\t")
                     : NULL;
    if (line) {
        *strchrnul(line + 1, '\n') = '\0';
        pid = strtoll(strrchr(line, '\t'), NULL, 10);
    }
    buffer_free(&status);
    free(path);
    return pid;
}

struct jit_map *jit_map_create(int64_t pid, bool is_running) {
    struct jit_map *map = memory_zeroed(1, sizeof *map);
    char folder[48];
    snprintf(folder, sizeof folder, "/proc/%" PRId64 "/root/tmp", pid);
    map->fd = -1;
    map->is_running = is_running;
    /* The folder is held open so that it can still be reached once the process has ended. */
    map->folder = is_running ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (map->folder >= 0)
        snprintf(map->name, sizeof map->name, "perf-%" PRId64 ".map", innermost_pid(pid));
    else
        snprintf(map->name, sizeof map->name, "/tmp/perf-%" PRId64 ".map", pid);
    return map;
}

static int bucket_bits(int level) {
    return (level + 1) * LEVEL_BITS;
}

/* A line is "START SIZE NAME", in hexadecimal. */
static void add_line(struct jit_map *map, struct span line) {
    struct filing filing;
    line = span_without_byte_order_mark(line);
    if (!span_take_hex(&line, &filing.start) || !span_take_hex(&line, &filing.size))
        return;
    line = span_trim(line);
    int level = 0;
    while (level < LEVEL_COUNT && filing.size >> bucket_bits(level))
        level++;
    if (!line.size || !filing.size || level == LEVEL_COUNT)
        return;
    filing.name = arena_text(&map->names, line.text, line.size);
    uint64_t last = (filing.start + filing.size - 1) >> bucket_bits(level);
    for (uint64_t bucket = filing.start >> bucket_bits(level); bucket <= last; bucket++) {
        uint32_t *newest = map_insert(&map->buckets[level], bucket);
        filing.older = *newest;
        vector_push(&map->filings, filing);
        *newest = (uint32_t)map->filings.count;
    }
}

/* A running compiler may be in the middle of the last line. */
static void add_lines(struct jit_map *map, bool with_unfinished) {
    struct span rest = {buffer_text(&map->unread), map->unread.size};
    while (rest.size && (with_unfinished || memchr(rest.text, '\n', rest.size)))
        add_line(map, span_take_line(&rest));
    buffer_consume(&map->unread, map->unread.size - (rest.size < READ_STEP ? rest.size : 0));
}

bool jit_map_refresh(struct jit_map *map) {
    if (map->fd < 0)
        map->fd = openat(map->folder >= 0 ? map->folder : AT_FDCWD, map->name,
                         O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (map->fd < 0 || fstat(map->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if ((uint64_t)status.st_size < map->offset)
        map->offset = map->unread.size = 0;
    size_t count_before = map->filings.count;
    while (map->offset < (uint64_t)status.st_size) {
        ssize_t got =
            file_read_at(map->fd, buffer_reserve(&map->unread, READ_STEP), READ_STEP, map->offset);
        if (got <= 0)
            break;
        map->unread.size += (size_t)got;
        map->offset += (uint64_t)got;
        add_lines(map, !map->is_running && map->offset >= (uint64_t)status.st_size);
    }
    return map->filings.count > count_before;
}

const char *jit_map_find(const struct jit_map *map, uint64_t address) {
    const struct filing *filings = map->filings.items;
    uint32_t newest = 0;
    for (int level = 0; level < LEVEL_COUNT; level++) {
        uint32_t at = map_get(&map->buckets[level], address >> bucket_bits(level));
        while (at > newest && address - filings[at - 1].start >= filings[at - 1].size)
            at = filings[at - 1].older;
        newest = MAX(newest, at);
    }
    return newest ? filings[newest - 1].name : NULL;
}

void jit_map_free(struct jit_map *map) {
    if (!map)
        return;
    if (map->fd >= 0)
        close(map->fd);
    if (map->folder >= 0)
        close(map->folder);
    for (int level = 0; level < LEVEL_COUNT; level++)
        map_free(&map->buckets[level]);
    vector_free(&map->filings);
    arena_free(&map->names);
    buffer_free(&map->unread);
    free(map);
}
