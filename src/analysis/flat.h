/* Tables of functions, made from a top-down tree on any thread. A function that recurs counts once
 * in a stack. The caller releases the rows with vector_free(). */
#pragma once

#include "analysis/tree.h"
#include "base/pattern.h"

struct flat_row {
    function_id function;
    int64_t self, total;
    struct weights before; /* in a difference */
    int64_t calls;         /* once flat_add_calls() has run */
};

typedef VECTOR(struct flat_row) flat_rows;

/* By self, falling; in a difference, by the size of its change. Where the tree is grouped by thread
 * or process, those are the rows. */
flat_rows flat_functions(const struct tree *tree);
void flat_sort_by_total(flat_rows *rows, const struct tree *tree);
/* Fills in `calls` from a tree of the `calls` metric, and adds the functions that only it has.
 * `calls` must be the newer tree, and its functions then name the rows. The order is gprof's: by
 * self, and then by calls. */
void flat_add_calls(flat_rows *rows, const struct tree *calls);

/* Who calls a function and whom it calls, by the weight that passes that way (in `total`). */
struct neighbours {
    struct flat_row function;
    flat_rows callers, callees;
    bool has_function; /* whether any stack holds it */
};

struct neighbours flat_neighbours(const struct tree *tree, function_id function);
void flat_free_neighbours(struct neighbours *neighbours);

struct matches {
    VECTOR(bool) functions; /* by id */
    size_t function_count;  /* of those in the tree */
    int64_t size;           /* of the stacks that hold a match; the root's size is the whole */
};

/* Call pattern_check() afterwards. The caller frees `functions`. */
struct matches flat_search(const struct tree *tree, struct pattern *pattern);
