#include "symbols/scopes.h"

#include <dwarf.h>

enum {
    /* Real code nests a few hundred entries deep at most, and each level costs a pass. */
    DEEPEST_ENTRY = 1024
};

/* An entry to visit, and the scope that it is in. */
struct visit {
    Dwarf_Die entry;
    uint32_t scope;
};

bool scopes_add_ranges(ranges *all, Dwarf_Die *entry, size_t value) {
    size_t count_before = all->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        ranges_add_code(all, start, end, value);
    return all->count > count_before;
}

static bool add_scope(struct scopes *scopes, struct visit *visit) {
    bool has_code = scopes_add_ranges(&scopes->ranges, &visit->entry, scopes->all.count);
    if (has_code)
        vector_push(&scopes->all, (struct scope){visit->entry, visit->scope});
    return has_code;
}

/* Adds the entry if it is one that is sought, and says whether more could be inside it. */
static bool visit_entry(struct scopes *scopes, struct visit *visit, enum scope_search search) {
    switch (dwarf_tag(&visit->entry)) {
    case DW_TAG_subprogram:
        if (search == SCOPES_INLINED_CALLS || dwarf_hasattr(&visit->entry, DW_AT_declaration))
            return false;
        add_scope(scopes, visit);
        return search == SCOPES_ALL_FUNCTIONS;
    case DW_TAG_inlined_subroutine:
        if (search != SCOPES_INLINED_CALLS)
            return false;
        if (add_scope(scopes, visit))
            visit->scope = (uint32_t)scopes->all.count;
        return true;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return search == SCOPES_ALL_FUNCTIONS;
    default:
        return false;
    }
}

void scopes_read(struct scopes *scopes, Dwarf_Die *root, enum scope_search search) {
    VECTOR(struct visit) waiting = {0};
    struct visit first = {0};
    if (dwarf_child(root, &first.entry) == 0)
        vector_push(&waiting, first);
    for (const void *previous = NULL; waiting.count;) {
        struct visit visit = waiting.items[--waiting.count], sibling = visit;
        /* Entries lie in the order of this walk, unless damage would have it go round. */
        if ((uintptr_t)visit.entry.addr <= (uintptr_t)previous)
            continue;
        previous = visit.entry.addr;
        bool may_hold_scopes = visit_entry(scopes, &visit, search);
        if (dwarf_siblingof(&visit.entry, &sibling.entry) == 0)
            vector_push(&waiting, sibling);
        struct visit child = {.scope = visit.scope};
        if (may_hold_scopes && waiting.count < DEEPEST_ENTRY &&
            dwarf_child(&visit.entry, &child.entry) == 0)
            vector_push(&waiting, child);
    }
    vector_free(&waiting);
    ranges_finish(&scopes->ranges);
}

struct scope *scopes_find(const struct scopes *scopes, uint64_t address) {
    const struct range *range = ranges_find(&scopes->ranges, address);
    return range ? &scopes->all.items[range->value] : NULL;
}

void scopes_free(struct scopes *scopes) {
    vector_each (scope, &scopes->all) {
        if (scope->inlined)
            scopes_free(scope->inlined);
        free(scope->inlined);
    }
    vector_free(&scopes->all);
    vector_free(&scopes->ranges);
}
