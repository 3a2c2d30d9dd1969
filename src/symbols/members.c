#include "symbols/members.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "base/search.h"
#include "symbols/demangle.h"

enum {
    MOST_REFERENCES = 16,
    DEEPEST_SCOPE = 64,
};

static const char *text_of(Dwarf_Die *entry, unsigned kind) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, kind, &attribute));
}

static const char *linkage_name(Dwarf_Die *entry) {
    const char *name = text_of(entry, DW_AT_linkage_name);
    return name ? name : text_of(entry, DW_AT_MIPS_linkage_name);
}

static Dwarf_Die declaration_of(Dwarf_Die entry) {
    Dwarf_Attribute reference;
    for (int i = 0; i < MOST_REFERENCES; i++)
        if (!(dwarf_attr(&entry, DW_AT_abstract_origin, &reference) ||
              dwarf_attr(&entry, DW_AT_specification, &reference)) ||
            !dwarf_formref_die(&reference, &entry))
            break;
    return entry;
}

static bool is_class(Dwarf_Die *entry) {
    int tag = dwarf_tag(entry);
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static bool is_scope(Dwarf_Die *entry) {
    int tag = dwarf_tag(entry);
    return dwarf_haschildren(entry) > 0 &&
           (is_class(entry) || tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
            tag == DW_TAG_lexical_block);
}

static size_t distance(const Dwarf_Die *from, const Dwarf_Die *to) {
    return (uintptr_t)to->addr - (uintptr_t)from->addr;
}

static const vector_u32 *inner_scopes(struct members *members, Dwarf_Die *outer) {
    uint32_t *id = map_insert(&members->list_ids, (uintptr_t)outer->addr);
    if (*id)
        return &members->lists.items[*id - 1];
    vector_u32 list = {0};
    Dwarf_Die child;
    for (int status = dwarf_child(outer, &child); status == 0;
         status = dwarf_siblingof(&child, &child))
        if (is_scope(&child))
            vector_push(&list, (uint32_t)distance(outer, &child));
    vector_push(&members->lists, list);
    *id = (uint32_t)members->lists.count;
    return &vector_last(&members->lists);
}

/* Finds the scope just within `outer` that holds the entry, which lies somewhere in `outer`. */
static bool step_in(struct members *members, Dwarf_Die *outer, const Dwarf_Die *entry,
                    Dwarf_Die *inner) {
    const vector_u32 *list = inner_scopes(members, outer);
    size_t after = search_first(i, list->count, list->items[i] >= distance(outer, entry));
    Dwarf_Die next;
    return after &&
           dwarf_die_addr_die(dwarf_cu_getdwarf(outer->cu),
                              (char *)outer->addr + list->items[after - 1], inner) &&
           (dwarf_siblingof(inner, &next) != 0 || distance(outer, &next) > distance(outer, entry));
}

static void append_scope(struct buffer *out, Dwarf_Die *scope) {
    const char *linked = dwarf_tag(scope) == DW_TAG_subprogram ? linkage_name(scope) : NULL;
    char *whole = linked ? demangle(linked) : NULL;
    const char *name = text_of(scope, DW_AT_name);
    if (whole)
        out->size = 0;
    int line = 0;
    if (whole || name) {
        buffer_format(out, "%s::", whole ? whole : name);
    } else if (is_class(scope)) {
        dwarf_decl_line(scope, &line);
        buffer_format(out, "{lambda:%d}::", line);
    }
    free(whole);
}

static bool is_in_c(Dwarf_Die *unit) {
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

const char *members_function_name(struct members *members, Dwarf_Die *function) {
    const char *linked = linkage_name(function), *name = text_of(function, DW_AT_name);
    if (linked || !name)
        return linked ? linked : "";
    Dwarf_Die declaration = declaration_of(*function), way[DEEPEST_SCOPE];
    if (!dwarf_diecu(&declaration, way, NULL, NULL) || is_in_c(way))
        return name;
    size_t count = 1;
    while (count < DEEPEST_SCOPE && step_in(members, &way[count - 1], &declaration, &way[count]))
        count++;
    if (!is_class(&way[count - 1]))
        return name;
    struct buffer text = {0};
    for (size_t i = 1; i < count; i++)
        append_scope(&text, &way[i]);
    buffer_append_text(&text, name);
    string_id id = pool_intern_text(&members->texts, buffer_text(&text));
    buffer_free(&text);
    return pool_text(&members->texts, id);
}

void members_free(struct members *members) {
    vector_each (list, &members->lists)
        vector_free(list);
    vector_free(&members->lists);
    map_free(&members->list_ids);
    pool_free(&members->texts);
}
