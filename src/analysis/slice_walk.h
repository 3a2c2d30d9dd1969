/* Visits the slices that meet a scope, each after its parent. */
#pragma once

#include "analysis/scope.h"

struct slice_walk {
    /* The slice that was reached. */
    const struct slice *slice;
    thread_id thread;  /* the track's, else its process's main thread, else 0 */
    int64_t length_ns; /* within the range; -1 when it is unfinished */
    bool has_finished_parent;
    uint32_t *note;       /* the caller's, which its children then see as `parent_note` */
    uint32_t parent_note; /* 0 at the top */

    struct profile *profile;
    const struct scope *scope;
    string_id key;
    struct map labels;
    track_id track;
    VECTOR(struct lane_cursor) lanes;
    size_t depth;
};

/* `key` is what slice_walk_label() goes by: "name", "subject" or an argument's key. */
struct slice_walk slice_walk_start(struct profile *profile, const struct scope *scope,
                                   string_id key);
bool slice_walk_next(struct slice_walk *walk);
bool slice_walk_is_done(const struct slice_walk *walk);
string_id slice_walk_label(struct slice_walk *walk);
void slice_walk_free(struct slice_walk *walk);

/* Never 0, and another number whenever a slice has been added or finished. */
uint64_t slice_walk_stamp(const struct profile *profile);

/* The value of the line "key=value" in a slice's arguments, or NULL. The key "subject" stands for
 * the first one that ends in " name", which is how .NET says what a slice is about. */
const char *slice_argument(const char *arguments, const char *key, size_t *length);
