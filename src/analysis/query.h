/* A question about a profile. The screen, the reports and the exports all ask through one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/option.h"
#include "base/vector.h"

enum {
    MOST_FILTERS = 28
};

enum filter_kind {
    FILTER_FOCUS,        /* keeps the stacks in which a function matches */
    FILTER_DROP,         /* removes those stacks */
    FILTER_HIDE,         /* removes the matching frames, and gives their weight to their callers */
    FILTER_FOLD_LIBRARY, /* in the modules that match, keeps only the frame that was entered */
};

struct filter {
    enum filter_kind kind;
    char *pattern;
};

enum grouping {
    GROUP_FUNCTION,
    GROUP_LINE,
    GROUP_MODULE,
    GROUP_THREAD,  /* functions, under a root for each thread */
    GROUP_PROCESS, /* likewise */
    GROUP_COUNT,
};

/* How a difference scales its first side to its second. */
enum normalising {
    NORMALISE_NONE,
    NORMALISE_TOTAL,
    NORMALISE_DURATION,
};

/* Zeroed asks for everything, on the default metric. It owns its texts. */
struct query {
    char *metric;
    /* Since the capture's start: after `from_ns`, up to and with `to_ns`. So two dump times select
     * the change between those dumps. A `from_ns` of 0 includes the start. */
    int64_t from_ns, to_ns;
    bool has_end;
    /* Any of these, by number or name; labels as "key=value". Empty means all. */
    vector_text processes, threads, labels;
    VECTOR(struct filter) filters;
    enum grouping grouping;
    enum normalising normalising;
    char *slice_key;    /* what names a slice: "name", "subject" or an argument's key */
    bool omits_stacks;  /* under a thread or a process, for a table whose rows they are */
    bool splits_labels; /* stacks go under a root named by their labels, unless under a task */
    bool no_inline, fold_recursion, fold_templates, show_interpreter;
    bool skip_allocator; /* heap metrics go to the first caller outside the allocator */
};

/* The target is a `struct query`. */
extern const struct option_table query_options;
/* Each ends in NULL, and is indexed by its enum. */
extern const char *const query_grouping_names[];
extern const char *const query_normalising_names[];

struct query query_copy(const struct query *query);
void query_free(struct query *query);
void query_set_metric(struct query *query, const char *metric);
void query_set_slice_key(struct query *query, const char *key);
/* Fails on a bad pattern, or past MOST_FILTERS. */
bool query_add_filter(struct query *query, enum filter_kind kind, const char *pattern,
                      struct error *error);

/* Whether a filter leaves whole stacks out. */
bool query_selects_stacks(const struct query *query);

/* Appends the options that ask this query, each after a space, quoted for a shell. */
void query_append_arguments(struct buffer *out, const struct query *query);
/* Appends what it selects and how it shapes stacks, in words; nothing when it is the whole. */
void query_append_description(struct buffer *out, const struct query *query);
