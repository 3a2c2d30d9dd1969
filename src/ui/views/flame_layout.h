/* Where the frames of a flame graph lie. It costs the cells of the rows that are asked for. */
#pragma once

#include "ui/browser.h"

struct flame_cell {
    node_id node; /* for a cell that `is_rest`, the parent */
    int x, width;
    bool is_rest; /* stands for the callees that are each too narrow to draw */
    double start; /* in the tree's unit, from the left */
    uint64_t key;
};

struct flame_layout {
    VECTOR(struct flame_cell) cells;
    vector_u32 row_starts; /* one more than there are rows */
};

/* `zoom` fills the width, as do its callers above it. */
void flame_layout_build(struct flame_layout *layout, struct browser *browser, node_id zoom,
                        int width, size_t most_rows);
void flame_layout_free(struct flame_layout *layout);

static inline size_t flame_layout_rows(const struct flame_layout *layout) {
    return layout->row_starts.count ? layout->row_starts.count - 1 : 0;
}

static inline const struct flame_cell *flame_layout_row(const struct flame_layout *layout,
                                                        size_t row) {
    return layout->cells.items + layout->row_starts.items[row];
}

/* Declares `cell`, each cell of a row in turn. */
#define flame_layout_each(cell, layout, row)                                                       \
    for (const struct flame_cell *cell = flame_layout_row(layout, row);                            \
         cell < flame_layout_row(layout, (row) + 1); cell++)
