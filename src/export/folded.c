/* Folded stacks: "root;...;leaf N". A difference has two numbers, before and after. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "export/export.h"

/* Each function's name is made safe once, however many stacks it is in. */
static const char *safe_name(const struct tree *tree, function_id function, char **names) {
    if (!names[function]) {
        struct buffer name = {0};
        text_append_printable(&name, tree->functions.items[function].name);
        names[function] = buffer_take_text(&name);
        for (char *separator = names[function]; (separator = strchr(separator, ';'));)
            *separator = ':';
    }
    return names[function];
}

static bool write_folded(const struct export_request *request, FILE *out, struct error *error) {
    struct tree *tree = analysis_tree(session_analysis(request->session), request->query, error);
    if (!tree)
        return false;
    char **names = memory_zeroed(tree->functions.count, sizeof *names);
    struct buffer stack = {0};
    VECTOR(size_t) ends = {0}; /* of the stack's text, above each depth */
    vector_extend(&ends, 1);
    for (struct tree_walk walk = {tree, ORDER_NAME}; tree_walk_next(&walk);) {
        const struct node *node = &tree->nodes.items[walk.node];
        stack.size = ends.items[walk.depth];
        if (walk.depth)
            buffer_append_byte(&stack, ';');
        buffer_append_text(&stack, safe_name(tree, node->function, names));
        ends.count = walk.depth + 1;
        vector_push(&ends, stack.size);
        if (!node->self && !tree_before(tree, walk.node).self)
            continue;
        if (tree_is_difference(tree))
            buffer_format(&stack, " %" PRId64, tree_before(tree, walk.node).self);
        buffer_format(&stack, " %" PRId64 "\n", node->self);
        fwrite(stack.bytes, 1, stack.size, out);
    }
    for (size_t i = 0; i < tree->functions.count; i++)
        free(names[i]);
    free(names);
    buffer_free(&stack);
    vector_free(&ends);
    tree_free(tree);
    return true;
}

const struct exporter folded_exporter = {"folded", ".folded", "folded stacks, one a line",
                                         .write = write_folded};
