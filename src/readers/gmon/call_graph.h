/* Call stacks estimated from a call graph, by gprof's rules: every call of a function is taken to
 * cost the same, and the functions of a cycle count as one for their callers. */
#pragma once

#include "model/profile.h"

/* Columns of the table that takes the stacks. */
enum {
    CALL_GRAPH_TIME,
    CALL_GRAPH_CALLS,
    CALL_GRAPH_COLUMNS
};

struct graph_function {
    frame_id frame;
    int64_t self_ns;
};

struct graph_arc {
    uint32_t caller, callee; /* indexes of functions */
    int64_t count;
};

struct call_graph {
    VECTOR(struct graph_function) functions;
    VECTOR(struct graph_arc) arcs; /* in any order, and a pair may repeat */
};

/* Each function's self time and calls stay exact. Its calls of itself are not counted. */
void call_graph_add_stacks(struct call_graph *graph, struct profile *profile,
                           struct samples *samples);
