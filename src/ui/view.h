/* What a view provides. It draws answers that it got through ui/request.h, and computes no numbers
 * of its own. A new view is one file, and one row in views.c. */
#pragma once

#include "base/vector.h"
#include "ui/toolkit/keys.h"

struct browser;

enum view_flags {
    VIEW_HAS_GRAPH = 1,     /* the metric's graph is drawn above it */
    VIEW_HAS_SUBJECT = 2,   /* it sets the browser's `subject`, which is described below it */
    VIEW_NEEDS_SUBJECT = 4, /* it opens on the subject of the view before it */
    VIEW_HAS_TALL_GRAPH = 8,
};

/* Each function but has_data takes the view's state, as do its actions. Only has_data and draw are
 * required. The browser has a summary before any but enter is called. */
struct view {
    const char *name;
    const char *report; /* the --view that prints the same; NULL when none does */
    unsigned flags;
    /* Tried before the keys that all views share. */
    struct action_table actions;
    /* Of its state, which starts zeroed but for its first member: `struct browser *browser`. */
    size_t state_size;

    /* Without data its tab is hidden. */
    bool (*has_data)(const struct browser *browser);
    /* When it comes to the front. */
    void (*enter)(void *state);
    /* Runs before every key, so the other functions can rely on what it laid out. */
    void (*draw)(void *state, struct canvas *canvas, struct box box);
    void (*move)(void *state, enum movement movement);
    void (*click)(void *state, int x, int y);
    /* Goes to the next (1) or previous (-1) match of the browser's search, if there is one. */
    bool (*find)(void *state, int direction);
    /* Appends the words that make its report show the same, beyond the query's. */
    void (*list_options)(void *state, vector_text *words);
    /* Releases what the state holds, but for its requests. */
    void (*close)(void *state);
};

extern const struct view flame_view, tree_view, top_view, callers_view, timeline_view, growth_view,
    logs_view, health_view, slices_view, modules_view, source_view, output_view;

struct tab {
    char key;
    const struct view *view;
    bool is_listed; /* or else shown only while it is in front */
};

enum {
    TAB_COUNT = 12
};

extern const struct tab tabs[TAB_COUNT];
