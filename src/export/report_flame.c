/* A flame graph as plain text, with the root on top. */
#include "base/text.h"
#include "export/report.h"
#include "symbols/names.h"

enum {
    PIPED_WIDTH = 120
};

struct box {
    node_id node;
    double left; /* in cells */
};

typedef VECTOR(struct box) box_row;

/* "[name   ]", or "|" where there is room for no more. */
static void append_box(struct buffer *line, const char *name, int width) {
    if (width == 1) {
        buffer_append_byte(line, '|');
        return;
    }
    buffer_append_byte(line, '[');
    size_t start = line->size;
    if (width > 3)
        names_append_shortened(line, name, width - 2);
    buffer_format(line, "%*s]", width - 2 - text_width(buffer_text(line) + start), "");
}

/* Writes one row of boxes, and returns the next. */
static box_row write_row(struct tree *tree, const box_row *row, int width, FILE *out) {
    double cells_per_unit = width / (double)tree->nodes.items[0].size;
    int64_t least_size = (tree->nodes.items[0].size - 1) / width + 1;
    box_row below = {0};
    struct buffer line = {0};
    vector_u32 children = {0};
    int column = 0;
    vector_each (box, row) {
        int first = MAX((int)(box->left + 0.5), column);
        column =
            (int)(box->left + (double)tree->nodes.items[box->node].size * cells_per_unit + 0.5);
        column = MAX(column, first + 1);
        buffer_format(&line, "%*s", first - text_width(buffer_text(&line)), "");
        append_box(&line, tree_function(tree, box->node)->name, column - first);
        children.count = 0;
        tree_children(tree, box->node, ORDER_NAME, least_size, &children);
        double left = box->left;
        vector_each (child, &children) {
            vector_push(&below, (struct box){*child, left});
            left += (double)tree->nodes.items[*child].size * cells_per_unit;
        }
    }
    fprintf(out, "%s\n", buffer_text(&line));
    buffer_free(&line);
    vector_free(&children);
    return below;
}

bool report_flame(const struct report_request *request, FILE *out, struct error *error) {
    if (request->format != TABLE_TEXT || analysis_before(request->analysis))
        return report_tree(request, out, error);
    struct tree *tree = analysis_tree(request->analysis, request->query, error);
    if (!tree)
        return false;
    char *heading = report_tree_heading(request, tree);
    report_write_line(request, heading, out);
    free(heading);
    box_row row = {0};
    if (tree->nodes.items[0].size)
        vector_push(&row, (struct box){0});
    for (int64_t depth = 0; row.count && (!request->limit || depth < request->limit); depth++) {
        box_row below = write_row(tree, &row, request->width ? request->width : PIPED_WIDTH, out);
        vector_free(&row);
        row = below;
    }
    if (row.count)
        fputs("deeper rows follow; --limit 0 shows all\n", out);
    vector_free(&row);
    tree_free(tree);
    return true;
}
