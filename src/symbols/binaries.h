/* Finds and opens the files that modules were loaded from. One thread at a time uses a `binaries`
 * and whatever it returned, all of which it owns. Each file is opened once. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "symbols/binary.h"

struct binaries;

struct binaries *binaries_create(void);
void binaries_free(struct binaries *binaries);

/* Adds a folder, an ELF file or an APK to the search. A folder is not read until it is needed. */
bool binaries_add_path(struct binaries *binaries, const char *path, struct error *error);
/* While `*cancel` is set, searches of folders and downloads give up. NULL turns that off. */
void binaries_set_cancel(struct binaries *binaries, const atomic_bool *cancel);

/* A module as a profile describes it. */
struct binary_wanted {
    const char *path;     /* "X.apk!/lib/ABI/libx.so" and "[vdso]" are understood */
    const char *build_id; /* hex, in which zeros at the end do not count; "" when unknown */
    bool is_local;        /* with no build id, this machine's file at `path` may be trusted */
    uint16_t machine;     /* EM_AARCH64 and so on; 0 when unknown */
    /* When `path` is a bare APK: an offset in it that lies within the library. */
    uint64_t archive_offset;
};

/* Returns the best file that matches, or NULL with the reason. Answers are remembered until a path
 * is added. */
struct binary *binaries_find(struct binaries *binaries, const struct binary_wanted *wanted,
                             struct error *error);
/* Opens exactly this ELF file. */
struct binary *binaries_open(struct binaries *binaries, const char *path, struct error *error);
/* Takes over `fd`, the file that a process knows as `path`. From then on binaries_find() gives it
 * for that path and its build id, even when it is deleted or in another mount namespace. */
struct binary *binaries_adopt(struct binaries *binaries, int fd, const char *path,
                              struct error *error);
/* The same, and seeks its debug file as the process `pid` sees the file system. */
struct binary *binaries_adopt_from(struct binaries *binaries, int fd, const char *path, int64_t pid,
                                   struct error *error);
/* The ELF files that binaries_add_path() was given by name, in order; NULL past the last. */
struct binary *binaries_given(struct binaries *binaries, size_t index);

/* A file that a running process has mapped. */
struct mapped_file {
    int64_t pid;
    const char *path;
    uint64_t start, end;
    uint64_t inode; /* 0 when unknown */
};

/* Opens it as that process sees it, for binaries_adopt(); -1 on failure. Any thread may call. */
int binaries_open_mapped(const struct mapped_file *file, struct error *error);
