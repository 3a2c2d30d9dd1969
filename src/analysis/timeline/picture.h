/* The timeline as it looks in so many cells. Making one costs the cells that are asked for, not the
 * events in them. Times are since the capture's start. */
#pragma once

#include "analysis/analysis.h"

enum row_kind {
    ROW_GROUP,  /* `id` is a process, or one of those below */
    ROW_THREAD, /* the head of a thread's stack samples: where it ran */
    ROW_FRAMES, /* one depth of them; `id` is the thread in both */
    ROW_SLICES, /* one lane; `id` is the track, as in the next three */
    ROW_STATES,
    ROW_CPU,
    ROW_COUNTER,
    ROW_DUMPS, /* `id` is the process */
    ROW_LOGS,
    ROW_NONE, /* as a cursor: the first row that is not a group */
};

#define GROUP_CPUS UINT32_MAX
#define GROUP_SYSTEM 0

/* Names a row, however the rows around it change. It has no padding. */
struct row_key {
    uint32_t kind, id, depth;
};

static inline bool row_keys_equal(struct row_key a, struct row_key b) {
    return a.kind == b.kind && a.id == b.id && a.depth == b.depth;
}

struct row {
    struct row_key key;
    const char *name;
    int64_t number;   /* to show after the name; -1 for none */
    process_id group; /* that it is in */
    thread_id thread;
    bool can_fold, is_folded;
};

typedef VECTOR(struct row) row_list;

enum cell_kind {
    CELL_EMPTY,
    CELL_BLOCK,     /* starts a block, `width` cells wide */
    CELL_CONTINUED, /* the rest of one */
    CELL_BRIEF,     /* things narrower than a cell */
    CELL_LEVEL,     /* a graph's column, or the share of the time in `state` */
    CELL_MARK,      /* with a log priority in `state` */
};

struct picture_cell {
    uint8_t kind, state;
    bool is_jank;
    int width;
    float level; /* 0 to 1 */
    const char *name;
    function_id function;
};

#define PICTURE_DETAIL_GAP "   "

/* What lies under the cursor. */
struct picture_focus {
    bool exists;
    int64_t start_ns, end_ns;
    bool is_unfinished;
    char *title, *detail; /* the parts of the detail have PICTURE_DETAIL_GAP between them */
    function_id function;
    int64_t pid, tid; /* of the row, or of what runs on a CPU; -1 for none */
};

enum {
    MOST_FOLDS = 128
};

struct fold {
    struct row_key key;
    uint32_t is_folded;
};

/* It has no padding. */
struct picture_question {
    int64_t start_ns, span_ns; /* a span of 0 is the whole capture */
    int64_t cursor_ns;
    struct row_key cursor;
    uint32_t
        cursor_line; /* how far down the cursor's row should be; the rows above it are shown too */
    int32_t columns, lines;
    uint32_t follows_end; /* the span ends where the capture does, wherever that is by then */
    uint32_t fold_count;  /* of the rows that the user has opened or folded */
    struct fold folds[MOST_FOLDS];
};

struct picture {
    int64_t start_ns, span_ns, duration_ns;
    int columns;
    row_list rows; /* all of them */
    size_t top, end, cursor;
    int cursor_column;
    struct picture_cell *cells; /* `columns` for each row from `top` to `end` */
    VECTOR(struct function) functions;
    struct picture_focus focus;
    struct arena texts;
};

struct picture *picture_run(struct analysis *analysis, const struct query *query,
                            const struct picture_question *question, struct error *error);
void picture_free(struct picture *picture);

/* Where a column starts; `columns` gives the end. */
static inline int64_t picture_time(const struct picture *picture, int column) {
    return picture->start_ns + picture->span_ns / picture->columns * column +
           picture->span_ns % picture->columns * column / picture->columns;
}

/* The column that holds a time: -1 before the picture, and `columns` after it. */
int picture_column(const struct picture *picture, int64_t time_ns);

/* The group that a track is listed in. */
process_id picture_group_of(const struct profile *profile, const struct track *track);

struct picture_match {
    bool exists;
    struct row_key key;
    process_id group;
    int64_t start_ns, end_ns;
};

/* The nearest slice or sampled function after (1) or before (-1) a time whose name matches, going
 * round at the capture's end. */
bool picture_find(struct analysis *analysis, const struct query *query, const char *pattern,
                  int64_t time_ns, int direction, struct picture_match *match, struct error *error);
