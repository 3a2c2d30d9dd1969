/* The search that every view shows: a pattern, and the functions that match it. */
#pragma once

#include "ui/browser.h"
#include "ui/toolkit/list.h"

void search_note_tree(struct browser *browser);
void search_clear(struct browser *browser);
bool search_has_function(const struct browser *browser, function_id function);
bool search_has_text(const struct browser *browser, const char *text);

/* For a view's `find`. This selects the next lighter (1) or heavier (-1) node that matches. */
bool search_find_node(struct browser *browser, int direction);
/* This moves the cursor to the next row that matches, round the end. */
bool search_find_row(struct list *list, int direction, bool (*matches)(void *state, size_t row),
                     void *state);

extern const struct action_table search_actions;
