#include "ui/survey.h"

static vector_u32 find_heaviest(const struct tree *tree) {
    vector_u32 heaviest = {0};
    vector_extend(&heaviest, tree->functions.count);
    int64_t *sizes = memory_zeroed(tree->functions.count, sizeof *sizes);
    for (node_id id = 1; id < tree->nodes.count; id++) {
        const struct node *node = &tree->nodes.items[id];
        if (node->size > sizes[node->function]) {
            sizes[node->function] = node->size;
            heaviest.items[node->function] = id;
        }
    }
    free(sizes);
    return heaviest;
}

static void *answer(struct session *session, const struct query *query, const void *details,
                    struct error *error) {
    struct tree *tree = analysis_tree(session_analysis(session), query, error);
    if (!tree)
        return NULL;
    struct survey survey = {tree, flat_functions(tree), find_heaviest(tree), 1};
    return memory_copy(&survey, sizeof survey);
}

const struct question survey_question = {answer, survey_release};

struct survey *survey_hold(struct survey *survey) {
    survey->holders++;
    return survey;
}

void survey_release(void *answer) {
    struct survey *survey = answer;
    if (!survey || --survey->holders)
        return;
    tree_free(survey->tree);
    vector_free(&survey->rows);
    vector_free(&survey->heaviest);
    free(survey);
}
