/* The columns that the Tree, Top and Callers views share. */
#pragma once

#include "ui/browser.h"
#include "ui/toolkit/list.h"

/* Which weight comes first, and has the bar. */
enum lead {
    LEAD_TOTAL,
    LEAD_SELF,
    LEAD_TOTAL_ALONE,
};

struct function_grid {
    struct browser *browser;
    enum lead lead;
    struct grid_column columns[MOST_COLUMNS];
    struct grid grid;
};

/* Cuts the titles off the top of `box`. The browser must have a tree. */
void function_grid_begin(struct function_grid *table, struct browser *browser, struct box *box,
                         enum lead lead, const char *name_title);
/* Draws all but the name, and returns the room for that. */
struct box function_grid_put(const struct function_grid *table, struct box line, enum role ground,
                             const struct flat_row *row);
/* A name, marked when it matches the search. */
void function_grid_put_name(struct browser *browser, struct box cell, enum role ground,
                            const struct function *function, function_id id);
