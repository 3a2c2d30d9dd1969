/* The interned strings, mappings, frames and call stacks of one sequence. Zeroed is empty. */
#pragma once

#include "base/arena.h"
#include "readers/perfetto/code.h"
#include "readers/perfetto/interned.h"

/* An entry enters the model as it arrives. One that refers to something still to come waits as a
 * copy of its message, until it is used. */
struct stack_table {
    struct interned resolved;
    struct interned waiting; /* the index in `copies` */
};

struct stack_tables {
    struct interned function_names, build_ids, mapping_paths, source_paths;
    struct stack_table mappings, frames, callstacks;
    VECTOR(const void *) copies;
    struct arena arena;
};

void stack_tables_read(struct stack_tables *tables, struct code *code,
                       const Trace__InternedData *data);
/* The tables of an Android 10 heap dump, in which all strings share their ids. */
void stack_tables_read_dump(struct stack_tables *tables, struct code *code,
                            const Trace__ProfilePacket *dump);

bool stack_tables_find_waiting(struct stack_tables *tables, struct code *code, uint64_t iid,
                               callsite_id *callsite);

/* False when the stack, or one of its frames, is not defined. */
static inline bool stack_tables_find(struct stack_tables *tables, struct code *code, uint64_t iid,
                                     callsite_id *callsite) {
    return interned_find(&tables->callstacks.resolved, iid, callsite) ||
           (tables->copies.count && stack_tables_find_waiting(tables, code, iid, callsite));
}

/* Leaves the tables empty and usable. */
void stack_tables_free(struct stack_tables *tables);
