/* The query's tree, with what the views would otherwise have to go over all its nodes for. It is
 * made on the model's thread, never changes, and lives until its last holder lets it go. */
#pragma once

#include <stdatomic.h>

#include "analysis/flat.h"
#include "ui/request.h"

struct survey {
    struct tree *tree;
    flat_rows rows;      /* as flat_functions() gives them */
    vector_u32 heaviest; /* each function's node, by its id; 0 when it has none */
    atomic_int holders;
};

/* Its answer is a `struct survey`. */
extern const struct question survey_question;

/* Any thread may call these two. */
struct survey *survey_hold(struct survey *survey);
/* Takes NULL. */
void survey_release(void *answer);

/* 0 when the function is not in the tree. */
static inline node_id survey_heaviest(const struct survey *survey, function_id function) {
    return function < survey->heaviest.count ? survey->heaviest.items[function] : 0;
}
