#include "analysis/query.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"

const char *const query_grouping_names[] = {"function", "line",    "module",
                                            "thread",   "process", NULL};
const char *const query_normalising_names[] = {"none", "total", "duration", NULL};

/* Indexed by enum filter_kind. */
static const char *const filter_names[] = {"focus", "drop", "hide", "fold-library"};

static void replace_text(char **field, const char *text) {
    char *copy = text ? memory_text(text) : NULL;
    free(*field);
    *field = copy;
}

void query_set_metric(struct query *query, const char *metric) {
    replace_text(&query->metric, metric);
}

void query_set_slice_key(struct query *query, const char *key) {
    replace_text(&query->slice_key, key);
}

bool query_add_filter(struct query *query, enum filter_kind kind, const char *pattern,
                      struct error *error) {
    if (query->filters.count == MOST_FILTERS)
        return error_set(error, "a query takes at most %d filters: join patterns with |",
                         MOST_FILTERS);
    struct pattern *compiled = pattern_compile(pattern, PATTERN_EXACT_CASE, error);
    if (!compiled)
        return false;
    pattern_free(compiled);
    vector_push(&query->filters, (struct filter){kind, memory_text(pattern)});
    return true;
}

bool query_selects_stacks(const struct query *query) {
    vector_each (filter, &query->filters)
        if (filter->kind == FILTER_FOCUS || filter->kind == FILTER_DROP)
            return true;
    return false;
}

static bool apply_text(const struct option_row *row, void *query, const char *value,
                       struct error *error) {
    replace_text((char **)((char *)query + row->offset), value);
    return true;
}

static bool apply_time(const struct option_row *row, void *target, const char *value,
                       struct error *error) {
    struct query *query = target;
    bool is_end = row->offset == offsetof(struct query, to_ns);
    if (!units_parse_duration(value, is_end ? &query->to_ns : &query->from_ns, error))
        return false;
    query->has_end |= is_end;
    return !query->has_end || query->from_ns <= query->to_ns ||
           error_set(error, "the range ends before it starts");
}

static bool apply_filter(const struct option_row *row, void *query, const char *value,
                         struct error *error) {
    return query_add_filter(query, (enum filter_kind)row->offset, value, error);
}

#define FIELD(name) offsetof(struct query, name)

static const struct option_row rows[] = {
    {"metric", "M", "What to measure; info lists a file's metrics.", apply_text, FIELD(metric)},
    {"from", "T", "Only what came after T, counted from the start, such as 1.5s.", apply_time,
     FIELD(from_ns)},
    {"to", "T", "Only what came up to T.", apply_time, FIELD(to_ns)},
    {"process", "P", "Only this process, by name or pid (repeats).", option_add_text,
     FIELD(processes)},
    {"thread", "T", "Only this thread, by name or id (repeats).", option_add_text, FIELD(threads)},
    {"label", "KEY=VALUE", "Only samples with this pprof label, or heap=NAME (repeats).",
     option_add_text, FIELD(labels)},
    {"focus", "RE", "Keep the stacks that hold a matching function.", apply_filter, FILTER_FOCUS},
    {"drop", "RE", "Remove the stacks that hold a matching function.", apply_filter, FILTER_DROP},
    {"hide", "RE", "Remove matching frames; their weight goes to their callers.", apply_filter,
     FILTER_HIDE},
    {"fold-library", "RE", "In matching modules, keep only the frame that was entered.",
     apply_filter, FILTER_FOLD_LIBRARY},
    {"fold-recursion", NULL, "Make a function that calls itself one frame.", option_set_flag,
     FIELD(fold_recursion)},
    {"fold-templates", NULL, "Merge the instances of a template.", option_set_flag,
     FIELD(fold_templates)},
    {"group", "BY", "One of function, line, module, thread or process.", option_set_choice,
     FIELD(grouping), query_grouping_names},
    {"no-inline", NULL, "Charge inlined code to the function that it is in.", option_set_flag,
     FIELD(no_inline)},
    {"show-interpreter", NULL, "Keep the frames of Android's interpreter.", option_set_flag,
     FIELD(show_interpreter)},
    {"skip-allocator", NULL, "Charge an allocation to its first caller outside the allocator.",
     option_set_flag, FIELD(skip_allocator)},
    {"by", "KEY",
     "Tell slices apart by name, subject (a .NET assembly, class or method), category or any "
     "argument.",
     apply_text, FIELD(slice_key)},
    {"normalise", "BY", "Scale the first side of a difference by total or duration.",
     option_set_choice, FIELD(normalising), query_normalising_names},
};

const struct option_table query_options = {"Query", rows, COUNT_OF(rows)};

static vector_text copy_texts(const vector_text *texts) {
    vector_text copy = {0};
    vector_each (text, texts)
        vector_push(&copy, memory_text(*text));
    return copy;
}

struct query query_copy(const struct query *query) {
    struct query copy = *query;
    copy.metric = query->metric ? memory_text(query->metric) : NULL;
    copy.slice_key = query->slice_key ? memory_text(query->slice_key) : NULL;
    copy.processes = copy_texts(&query->processes);
    copy.threads = copy_texts(&query->threads);
    copy.labels = copy_texts(&query->labels);
    memset(&copy.filters, 0, sizeof copy.filters);
    vector_each (filter, &query->filters)
        vector_push(&copy.filters, (struct filter){filter->kind, memory_text(filter->pattern)});
    return copy;
}

void query_free(struct query *query) {
    free(query->metric);
    free(query->slice_key);
    vector_free_texts(&query->processes);
    vector_free_texts(&query->threads);
    vector_free_texts(&query->labels);
    vector_each (filter, &query->filters)
        free(filter->pattern);
    vector_free(&query->filters);
    *query = (struct query){0};
}

/* Writes a query's options one by one, for a shell or for a person. */
struct listing {
    struct buffer *out;
    bool is_for_shell;
    size_t count;
};

static void list(struct listing *listing, const char *name, const char *value) {
    const char *lead = listing->is_for_shell ? " --" : listing->count++ ? ", " : "";
    buffer_format(listing->out, "%s%s%s", lead, name, value ? " " : "");
    if (value)
        (listing->is_for_shell ? text_append_shell_word : buffer_append_text)(listing->out, value);
}

static void list_time(struct listing *listing, const char *name, int64_t time_ns) {
    struct quantity time = units_format(time_ns, "ns");
    if (listing->is_for_shell) {
        bool is_round = time_ns % NS_PER_MS == 0;
        snprintf(time.text, sizeof time.text, "%" PRId64 "%s",
                 is_round ? time_ns / NS_PER_MS : time_ns, is_round ? "ms" : "ns");
    }
    list(listing, name, time.text);
}

static void list_options(struct listing *listing, const struct query *query) {
    if (query->from_ns)
        list_time(listing, "from", query->from_ns);
    if (query->has_end)
        list_time(listing, "to", query->to_ns);
    vector_each (filter, &query->filters)
        list(listing, filter_names[filter->kind], filter->pattern);
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        const void *field = (const char *)query + row->offset;
        if (row->apply == option_add_text) {
            vector_each (text, (const vector_text *)field)
                list(listing, row->name, *text);
        } else if (row->apply == option_set_flag && *(const bool *)field) {
            list(listing, row->name, NULL);
        } else if (row->apply == option_set_choice && *(const int *)field) {
            list(listing, row->name, ((const char *const *)row->details)[*(const int *)field]);
        }
    }
    if (query->slice_key)
        list(listing, "by", query->slice_key);
}

void query_append_arguments(struct buffer *out, const struct query *query) {
    struct listing listing = {out, .is_for_shell = true};
    if (query->metric)
        list(&listing, "metric", query->metric);
    list_options(&listing, query);
}

void query_append_description(struct buffer *out, const struct query *query) {
    list_options(&(struct listing){out}, query);
}
