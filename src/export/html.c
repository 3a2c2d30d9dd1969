/* One page that holds its flame graphs and the script that draws them. */
#include <inttypes.h>
#include <string.h>

#include "analysis/summary.h"
#include "export/report.h"
#include "export/tree_set.h"
#include "export/web.h"
#include "symbols/names.h"

static const char page[] = {
#include "flame_page.inc"
};

static const char title_place[] = "@TITLE@", data_place[] = "@DATA@";

/* No "<" is left, so nothing in it can end the script element. */
static void write_json(cJSON *value, FILE *out) {
    char *text = json_take_text(value);
    for (const char *next = text; *next; next += *next == '<') {
        size_t length = strcspn(next, "<");
        fwrite(next, 1, length, out);
        next += length;
        if (*next)
            fputs("\\u003c", out);
    }
    free(text);
}

/* For narrow frames; empty when the name itself fits. */
static void add_shortened(cJSON *list, const char *name, int width) {
    struct buffer text = {0};
    if (strlen(name) > (size_t)width)
        names_append_shortened(&text, name, width);
    json_add_text(list, NULL, buffer_text(&text));
    buffer_free(&text);
}

static cJSON *describe(const struct export_request *request, const tree_set *trees,
                       const char *title) {
    cJSON *about = memory_check(cJSON_CreateObject());
    json_add_text(about, "title", title);
    cJSON_AddBoolToObject(about, "isDifference", tree_is_difference(trees->items[0]));
    cJSON *metrics = json_add_array(about, "metrics"), *notes = json_add_array(about, "findings");
    vector_each (tree, trees) {
        cJSON *metric = json_add_object(metrics, NULL);
        char *heading =
            report_tree_heading(&(struct report_request){.query = request->query}, *tree);
        json_add_text(metric, "name", (*tree)->metric);
        json_add_text(metric, "unit", (*tree)->unit);
        json_add_text(metric, "heading", heading);
        free(heading);
    }
    findings health = summary_findings(session_analysis(request->session));
    vector_each (finding, &health) {
        char *note = health_describe(finding);
        json_add_text(notes, NULL, note);
        free(note);
    }
    health_free(&health);
    cJSON *heat = json_add_array(about, "heatColours"),
          *functions = json_add_array(about, "functions");
    for (int level = -100; level <= 100; level++)
        json_add_text(heat, NULL, web_heat_colour(level).text);
    vector_each (function, &vector_last(trees)->functions) {
        json_add_text(functions, NULL, function->name);
        json_add_text(functions, NULL, function->module);
        json_add_text(functions, NULL, web_function_colour(function).text);
        add_shortened(functions, function->name, 48);
        add_shortened(functions, function->name, 16);
    }
    return about;
}

/* Depth first: depth, function and self weight, and in a difference the weight before and the heat.
 */
static void write_nodes(struct tree *tree, FILE *out) {
    struct buffer text = {0};
    bool is_difference = tree_is_difference(tree);
    for (struct tree_walk walk = {tree, ORDER_NAME};;) {
        const struct node *node = &tree->nodes.items[walk.node];
        const int64_t numbers[] = {walk.node ? (int64_t)walk.depth + 1 : 0, node->function,
                                   node->self, tree_before(tree, walk.node).self,
                                   is_difference ? web_heat(tree, walk.node) : 0};
        for (size_t i = 0; i < (is_difference ? 5 : 3); i++) {
            buffer_append_byte(&text, text.size ? ',' : '[');
            buffer_append_integer(&text, numbers[i]);
        }
        if (!tree_walk_next(&walk))
            break;
    }
    buffer_append_byte(&text, ']');
    fwrite(text.bytes, 1, text.size, out);
    buffer_free(&text);
}

static bool write_html(const struct export_request *request, FILE *out, struct error *error) {
    tree_set trees = {0};
    if (!tree_set_run(request, true, &trees, error))
        return false;
    const char *title_at = strstr(page, title_place), *data_at = strstr(page, data_place);
    char *title = web_title(request);
    fwrite(page, 1, (size_t)(title_at - page), out);
    web_write_text(title, out);
    title_at += strlen(title_place);
    fwrite(title_at, 1, (size_t)(data_at - title_at), out);
    fputc('[', out);
    write_json(describe(request, &trees, title), out);
    vector_each (tree, &trees) {
        fputs(",\n", out);
        write_nodes(*tree, out);
    }
    fprintf(out, "]%s", data_at + strlen(data_place));
    free(title);
    tree_set_free(&trees);
    return true;
}

const struct exporter html_exporter = {"html", ".html", "a flame graph for a browser, in one file",
                                       .write = write_html};
