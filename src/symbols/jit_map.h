/* The names that a JIT compiler writes to /tmp/perf-PID.map while it runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct jit_map;

/* The file need not exist yet. With `is_running`, it is sought as that process sees it: in its
 * own /tmp, and under its pid in its own namespace. */
struct jit_map *jit_map_create(int64_t pid, bool is_running);
/* Reads the lines that were added since the last call, and says whether there were any. It costs
 * one system call when there are none. */
bool jit_map_refresh(struct jit_map *map);
/* The newest name for the address, valid until the map is freed, or NULL. */
const char *jit_map_find(const struct jit_map *map, uint64_t address);
void jit_map_free(struct jit_map *map);
