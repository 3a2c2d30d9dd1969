#include "analysis/modules.h"

#include "analysis/flat.h"
#include "analysis/side.h"

struct module_table *modules_run(struct analysis *analysis, const struct query *query,
                                 struct error *error) {
    struct query by_module = *query;
    by_module.grouping = GROUP_MODULE;
    struct tree *tree = analysis_tree(analysis, &by_module, error);
    if (!tree)
        return NULL;
    /* Files of one name share a row, which describes one that lacks names if any does. */
    const struct profile *profile = analysis->now.profile;
    module_id *described = memory_zeroed(
        analysis->functions.entries.count + profile->stacks.modules.count, sizeof *described);
    for (module_id id = 1; id < profile->stacks.modules.count; id++) {
        function_id function = naming_module(&analysis->now.naming, &(struct frame){.module = id});
        if (!described[function] || profile->stacks.modules.items[id].symbols == SYMBOLS_MISSING)
            described[function] = id;
    }
    struct module_table *table = memory_zeroed(1, sizeof *table);
    table->unit = tree->unit;
    table->size = tree->nodes.items[0].size;
    flat_rows rows = flat_functions(tree);
    flat_sort_by_total(&rows, tree);
    vector_each (row, &rows) {
        const struct module *module = &profile->stacks.modules.items[described[row->function]];
        vector_push(&table->rows, (struct module_row){tree->functions.items[row->function].name,
                                                      profile_text(profile, module->path),
                                                      profile_text(profile, module->build_id),
                                                      profile_text(profile, module->symbol_file),
                                                      profile_text(profile, module->symbol_note),
                                                      module->symbols, row->self, row->total});
    }
    vector_free(&rows);
    free(described);
    tree_free(tree);
    return table;
}

void modules_free(struct module_table *table) {
    if (table)
        vector_free(&table->rows);
    free(table);
}
