/* A flame graph as a picture, with the root on top. It holds no script. */
#include "base/units.h"
#include "export/report.h"
#include "export/web.h"
#include "symbols/names.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    TOP = 52,
    ROW = 18,
    BOXES_PER_PIXEL = 4
};
#define CHARACTER_WIDTH 7.25

static void write_box(const struct tree *tree, node_id id, double left, size_t row, FILE *out) {
    const struct node *node = &tree->nodes.items[id];
    const struct function *function = tree_function(tree, id);
    int64_t whole = tree->nodes.items[0].size;
    double width = (WIDTH - 2 * MARGIN) * (double)node->size / (double)whole;
    struct buffer text = {0};
    buffer_format(&text, "%s%s%s: ", function->name, *function->module ? " in " : "",
                  function->module);
    if (tree_is_difference(tree))
        buffer_format(&text, "before %s, after %s",
                      units_format(tree_before(tree, id).total, tree->unit).text,
                      units_format(node->total, tree->unit).text);
    else
        buffer_format(&text, "%s, %s", units_format(node->total, tree->unit).text,
                      units_format_share(node->total, whole).text);
    fputs("<g><title>", out);
    web_write_text(buffer_text(&text), out);
    struct colour colour = tree_is_difference(tree) ? web_heat_colour(web_heat(tree, id))
                                                    : web_function_colour(function);
    fprintf(
        out,
        "</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"%s\"/>",
        MARGIN + left, TOP + row * ROW, width > 2 ? width - 0.75 : width, ROW - 1, colour.text);
    int characters = (int)((width - 6) / CHARACTER_WIDTH);
    if (characters >= 3) {
        text.size = 0;
        names_append_shortened(&text, function->name, characters);
        fprintf(out, "<text x=\"%.2f\" y=\"%zu\">", MARGIN + left + 3, TOP + row * ROW + ROW - 5);
        web_write_text(buffer_text(&text), out);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
    buffer_free(&text);
}

static void write_head(const struct export_request *request, const struct tree *tree, size_t rows,
                       FILE *out) {
    size_t height = TOP + rows * ROW + MARGIN;
    char *title = web_title(request),
         *heading = report_tree_heading(&(struct report_request){.query = request->query}, tree);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
            "width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\" "
            "font-family=\"monospace\" font-size=\"12\" fill=\"#1b1b1f\">\n<rect width=\"100%%\" "
            "height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"%d\" y=\"22\" font-size=\"15\" font-weight=\"bold\">",
            WIDTH, height, WIDTH, height, MARGIN);
    web_write_text(title, out);
    fprintf(out, "</text>\n<text x=\"%d\" y=\"41\">", MARGIN);
    web_write_text(heading, out);
    fprintf(out, "%s</text>\n", tree_is_difference(tree) ? "; red grew, blue shrank" : "");
    free(title);
    free(heading);
}

static bool write_svg(const struct export_request *request, FILE *out, struct error *error) {
    struct tree *tree = analysis_tree(session_analysis(request->session), request->query, error);
    if (!tree)
        return false;
    int64_t whole = tree->nodes.items[0].size, least_size = whole / (WIDTH * BOXES_PER_PIXEL);
    size_t rows = 1;
    for (struct tree_walk walk = {tree, ORDER_ARRIVAL, least_size}; tree_walk_next(&walk);)
        rows = MAX(rows, walk.depth + 2);
    write_head(request, tree, rows, out);
    if (whole)
        write_box(tree, 0, 0, 0, out);
    double *next_left = memory_zeroed(rows, sizeof *next_left); /* at each depth */
    for (struct tree_walk walk = {tree, ORDER_NAME, least_size}; tree_walk_next(&walk);) {
        double left = next_left[walk.depth + 1] = next_left[walk.depth];
        write_box(tree, walk.node, left, walk.depth + 1, out);
        next_left[walk.depth] +=
            (WIDTH - 2 * MARGIN) * (double)tree->nodes.items[walk.node].size / (double)whole;
    }
    fputs("</svg>\n", out);
    free(next_left);
    tree_free(tree);
    return true;
}

const struct exporter svg_exporter = {"svg", ".svg", "a flame graph as a picture",
                                      .write = write_svg};
