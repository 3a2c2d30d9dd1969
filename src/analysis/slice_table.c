#include "analysis/slice_table.h"

#include <string.h>
#include <strings.h>

#include "analysis/slice_walk.h"
#include "analysis/timeline/picture.h"
#include "base/numbers.h"
#include "base/text.h"

enum {
    MOST_KEYS = 64
};

static bool has_key(const struct slice_table *table, const char *key) {
    vector_each (known, &table->other_keys)
        if (strcasecmp(*known, key) == 0)
            return true;
    return false;
}

static void add_key(struct slice_table *table, const char *key) {
    if (*key && !has_key(table, key))
        vector_push(&table->other_keys, key);
}

/* The first slice of each name stands for the others, since their keys are nearly always the same.
 */
static void note_keys(struct slice_table *table, struct profile *profile, const struct slice *slice,
                      struct map *seen_names) {
    if (!slice->arguments || map_get(seen_names, slice->name))
        return;
    map_put(seen_names, slice->name, 1);
    const char *arguments = profile_text(profile, slice->arguments);
    if (slice_argument(arguments, "subject", &(size_t){0}))
        add_key(table, "subject");
    text_each_line (line, arguments)
        if (table->other_keys.count < MOST_KEYS)
            add_key(table, profile_text(profile, pool_intern(&profile->strings, line,
                                                             strcspn(line, "=\n"))));
}

static void add_slice(struct slice_table *table, struct slice_row *row,
                      const struct slice_walk *walk) {
    row->count++;
    row->total_ns = wrapping_add(row->total_ns, walk->length_ns);
    row->self_ns = wrapping_add(row->self_ns, walk->length_ns);
    if (walk->length_ns > row->longest_ns || row->count == 1) {
        row->longest_ns = walk->length_ns;
        row->longest_start_ns = wrapping_subtract(walk->slice->start_ns, walk->profile->start_ns);
        row->longest_track = walk->track;
        row->longest_group =
            picture_group_of(walk->profile, &walk->profile->timeline.tracks.items[walk->track]);
        row->longest_depth = (uint32_t)walk->depth - 1;
    }
    int64_t *parent_ns = walk->has_finished_parent && walk->parent_note
                             ? &table->rows.items[walk->parent_note - 1].self_ns
                             : NULL;
    if (parent_ns)
        *parent_ns = wrapping_subtract(*parent_ns, walk->length_ns);
    else
        table->self_ns = wrapping_add(table->self_ns, walk->length_ns);
}

static int compare_rows(const void *first, const void *second) {
    const struct slice_row *a = first, *b = second;
    int order = COMPARE(b->total_ns, a->total_ns);
    return order ? order : strcmp(a->name, b->name);
}

static struct slice_table *add_up(struct profile *profile, const struct scope *scope,
                                  const char *key) {
    struct slice_table *table = memory_zeroed(1, sizeof *table);
    table->key = profile_text(profile, profile_intern(profile, key));
    struct slice_walk walk = slice_walk_start(profile, scope, profile_intern(profile, key));
    vector_u32 row_ids = {0}; /* by label */
    struct map seen_names = {0};
    while (slice_walk_next(&walk)) {
        note_keys(table, profile, walk.slice, &seen_names);
        if (walk.length_ns < 0) {
            table->unfinished_count++;
            continue;
        }
        string_id label = slice_walk_label(&walk);
        vector_extend(&row_ids, label + 1);
        if (!row_ids.items[label]) {
            vector_push(&table->rows, (struct slice_row){profile_text(profile, label)});
            row_ids.items[label] = (uint32_t)table->rows.count;
        }
        *walk.note = row_ids.items[label];
        add_slice(table, &table->rows.items[*walk.note - 1], &walk);
    }
    vector_sort(&table->rows, compare_rows);
    slice_walk_free(&walk);
    vector_free(&row_ids);
    map_free(&seen_names);
    return table;
}

struct slice_table *slice_table_run(struct analysis *analysis, const struct query *query,
                                    bool prefers_subject, struct error *error) {
    struct profile *profile = analysis_profile(analysis);
    struct scope scope;
    struct slice_table *table = NULL;
    if (scope_resolve(&scope, profile, query, NULL, error))
        table = add_up(profile, &scope, query->slice_key ? query->slice_key : "name");
    if (table && !query->slice_key && prefers_subject && has_key(table, "subject")) {
        slice_table_free(table);
        table = add_up(profile, &scope, "subject");
    }
    scope_free(&scope);
    return table;
}

void slice_table_free(struct slice_table *table) {
    if (!table)
        return;
    vector_free(&table->rows);
    vector_free(&table->other_keys);
    free(table);
}
