#include "ui/views/flame_layout.h"

#include <math.h>

#include "base/numbers.h"
#include "ui/selection.h"

struct builder {
    struct flame_layout *layout;
    struct browser *browser;
    struct tree *tree;
    double cells_per_unit;
    int width;
    vector_u32 children;
};

static int column_at(const struct builder *builder, double offset) {
    return (int)lround(MIN(offset * builder->cells_per_unit, builder->width));
}

static void add_cell(struct builder *builder, struct flame_cell cell, double size) {
    cell.x = column_at(builder, cell.start);
    cell.width = column_at(builder, cell.start + size) - cell.x;
    if (cell.width > (cell.is_rest ? 1 : 0))
        vector_push(&builder->layout->cells, cell);
}

static void add_callees(struct builder *builder, struct flame_cell parent) {
    selection_children(builder->browser, parent.node, parent.key,
                       round_to_integer(ceil(0.999 / builder->cells_per_unit)), &builder->children);
    const struct node *nodes = builder->tree->nodes.items, *own = &nodes[parent.node];
    double start = parent.start, all = 0;
    vector_each (child, &builder->children) {
        uint64_t key = selection_child_key(parent.key, nodes[*child].function);
        add_cell(builder, (struct flame_cell){*child, .start = start, .key = key},
                 (double)nodes[*child].size);
        start += (double)nodes[*child].size;
    }
    for (uint32_t i = 0; i < own->child_count; i++)
        all += (double)nodes[own->first_child + i].size;
    add_cell(builder, (struct flame_cell){parent.node, .is_rest = true, .start = start},
             parent.start + all - start);
}

static void add_zoomed_rows(struct builder *builder, node_id zoom) {
    struct flame_layout *layout = builder->layout;
    const struct node *nodes = builder->tree->nodes.items;
    vector_u32 *chain = &builder->children;
    for (node_id node = zoom; node; node = nodes[node].parent)
        vector_push(chain, node);
    vector_push(chain, 0);
    uint64_t key = 0;
    while (chain->count) {
        node_id node = chain->items[--chain->count];
        key = node ? selection_child_key(key, nodes[node].function) : 0;
        vector_push(&layout->cells, (struct flame_cell){node, .width = builder->width, .key = key});
        vector_push(&layout->row_starts, (uint32_t)layout->cells.count);
    }
}

void flame_layout_build(struct flame_layout *layout, struct browser *browser, node_id zoom,
                        int width, size_t most_rows) {
    struct tree *tree = selection_tree(browser);
    struct builder builder = {layout, browser, tree, width / (double)tree->nodes.items[zoom].size,
                              width};
    layout->cells.count = layout->row_starts.count = 0;
    vector_push(&layout->row_starts, 0);
    add_zoomed_rows(&builder, zoom);
    while (flame_layout_rows(layout) < most_rows) {
        size_t end = layout->cells.count;
        for (size_t i = layout->row_starts.items[layout->row_starts.count - 2]; i < end; i++)
            if (!layout->cells.items[i].is_rest)
                add_callees(&builder, layout->cells.items[i]);
        if (layout->cells.count == end)
            break;
        vector_push(&layout->row_starts, (uint32_t)layout->cells.count);
    }
    vector_free(&builder.children);
}

void flame_layout_free(struct flame_layout *layout) {
    vector_free(&layout->cells);
    vector_free(&layout->row_starts);
}
