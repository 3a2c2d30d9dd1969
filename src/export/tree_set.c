#include "export/tree_set.h"

bool tree_set_run(const struct export_request *request, bool takes_all, tree_set *trees,
                  struct error *error) {
    struct analysis *analysis = session_analysis(request->session);
    struct tree *first = analysis_tree(analysis, request->query, error);
    if (!first)
        return false;
    vector_push(trees, first);
    struct query query = query_copy(request->query);
    vector_each (metric, &analysis_profile(analysis)->metrics) {
        if (!takes_all || metric->name == first->metric)
            continue;
        query_set_metric(&query, metric->name);
        struct tree *tree = analysis_tree(analysis, &query, NULL);
        if (tree)
            vector_push(trees, tree);
    }
    query_free(&query);
    return true;
}

void tree_set_free(tree_set *trees) {
    vector_each (tree, trees)
        tree_free(*tree);
    vector_free(trees);
}
