/* What the views share: one query, its answers, one selected function and one search. All of it
 * belongs to the screen's thread. */
#pragma once

#include "analysis/summary.h"
#include "capture/state.h"
#include "ui/request.h"
#include "ui/survey.h"
#include "ui/toolkit/terminal.h"
#include "ui/ui.h"
#include "ui/view.h"

/* The function under the cursor of the view in front. */
struct subject {
    bool exists;
    struct function function;
    struct flat_row weights;
    char note[160]; /* when it is not empty, it is drawn in place of the weights */
};

struct selection {
    function_id function;
    vector_u32 path; /* in the tree on show; it is stale unless it ends in `function` */
    bool is_inverted, is_by_name;
    /* Where each sibling stood when it was first seen, by the hash of its path. */
    struct map ranks;
    bool holds_order;
};

struct search {
    char *text;
    struct pattern *pattern; /* NULL when nothing is sought */
    struct matches matches;
};

struct recording_status {
    bool is_running, has_failed;
    enum capture_phase phase;
    char *note; /* the reason for the phase, or at the end all that the recorder said; or NULL */
    int64_t started_unix_ns, checked_ns, output_bytes;
};

struct browser {
    struct ui *ui;
    struct canvas *canvas;
    const struct browsing *source;
    struct loader *loader;
    struct load_status status;
    struct requests requests;
    struct recording_status recording;

    /* Change it only after browser_edit_query(). */
    struct query query;
    VECTOR(struct query) history;
    uint64_t query_version;
    const void *last_edit;
    bool is_edit_on_trial; /* it is undone if the data cannot serve it */
    bool is_frozen;

    /* Each is NULL until its first answer, and is replaced just before a view draws. */
    const struct summary *summary;
    const struct graph *graph;
    struct survey *survey;
    struct tree *tree, *inverted; /* that of `survey`, and its bottom-up form once that is wanted */
    uint64_t tree_version;        /* rises when the tree on show, or its order, changes */
    uint64_t tree_query_version;
    bool has_modules, has_files; /* whether any function has named one */
    struct request summary_request, graph_request, tree_request;

    struct subject subject;
    struct selection selection;
    struct search search;

    void *states[TAB_COUNT];
    size_t tab, previous_tab;
    bool has_chosen_tab, has_heard_user;
    struct box tab_boxes[TAB_COUNT], graph_box;
    struct dialog *dialog;
    const struct exporter *exporter; /* while its file is being named */
    vector_text added_symbol_paths;
    char message[sizeof(struct error)];
    enum role message_role;
    bool is_on_screen, is_ending;
    enum ui_outcome outcome;
};

/* Keeps the query for undoing, and returns it to be changed. Edits in a row with the same `run`,
 * unless that is NULL, are undone together. */
struct query *browser_edit_query(struct browser *browser, const void *run);
/* Returns false when there is nothing to undo. */
bool browser_undo(struct browser *browser);
/* Selects a time range, since the capture's start. An end of INT64_MAX follows the capture. */
void browser_set_range(struct browser *browser, int64_t from_ns, int64_t to_ns);
void browser_show(struct browser *browser, const struct view *view);
bool browser_can_show(const struct browser *browser, size_t tab);
/* Of the view in front. */
void *browser_view_state(struct browser *browser);
void browser_end(struct browser *browser, enum ui_outcome outcome);
/* A line at the foot of the screen, until the next key. */
PRINTF_LIKE(3) void browser_say(struct browser *browser, enum role role, const char *format, ...);

/* Whether more data may come. */
bool browser_is_live(const struct browser *browser);
/* For a view's has_data. */
bool browser_has_stacks(const struct browser *browser);
/* NULL when the profile has no such metric. A NULL name means the query's. */
const struct metric_total *browser_metric(const struct browser *browser, const char *name);
/* Draws why there is no tree, or an empty one, and returns false; else true. */
bool browser_has_tree(struct browser *browser, struct box box);
/* Whether the cursor is on a function. For an action's `applies`. */
bool browser_has_subject(const void *browser);
/* Whether the tree's weights are themselves changes, as between two marks. */
bool browser_is_signed(const struct browser *browser);
