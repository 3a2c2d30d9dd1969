/* Open files with their readers, symbol lookup and analysis, worked by one thread. */
#pragma once

#include "analysis/analysis.h"
#include "base/option.h"

struct load_options {
    vector_text symbol_paths;
    const char *mapping_path;
    int64_t gmon_rate_hz;
    bool skip_dwarf; /* names come from symbol tables alone */
};

/* The target is a `struct load_options`, whose `symbol_paths` the caller frees. */
extern const struct option_table load_option_table;

enum load_phase {
    LOAD_READING,
    LOAD_LIVE, /* has read all there is, and more may come */
    LOAD_DONE,
    LOAD_FAILED,
};

struct load_status {
    enum load_phase phase;
    bool is_naming;                   /* symbols are being looked up */
    uint64_t done_bytes, total_bytes; /* the total is 0 for a stream */
    uint64_t version;                 /* rises whenever a query could give a new answer */
    struct error error;               /* of LOAD_FAILED */
};

struct session;

/* `path` is "-" for standard input. `before_path` is NULL, or the first side of a difference. The
 * arguments are copied, and the settings' symbol paths are added to them. */
struct session *session_open(const char *path, const char *before_path,
                             const struct load_options *options, struct error *error);
void session_close(struct session *session);
struct analysis *session_analysis(const struct session *session);
struct load_status session_status(const struct session *session);
const char *session_path(const struct session *session);
/* NULL outside a difference. */
const char *session_before_path(const struct session *session);
/* Folders, ELF files and APKs that are searched. */
const vector_text *session_symbol_paths(const struct session *session);

/* Reads the files to their present end, and waits for every name. */
bool session_load(struct session *session, struct error *error);

/* The same a few ms at a time, following a file while it is recorded. `pause` is called during a
 * longer step, and ends the reading by returning false. Returns whether there is more to do at
 * once; if not, session_wait() returns when there may be, or when `wake_fd` is readable. */
bool session_step(struct session *session, bool (*pause)(void *owner), void *owner);
void session_wait(struct session *session, int wake_fd);

/* Searches one more place, and looks again for whatever has no names. */
bool session_add_symbols(struct session *session, const char *path, struct error *error);
