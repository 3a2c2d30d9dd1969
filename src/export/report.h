/* The views of `report`, `diff` and `info`, as text, JSON or CSV. */
#pragma once

#include "analysis/analysis.h"
#include "export/table.h"

struct report_request {
    struct analysis *analysis;
    const struct query *query;
    enum table_format format;
    int64_t limit;        /* rows; 0 for all */
    int width;            /* cells; 0 when it is not for a terminal */
    const char *function; /* for the callers view: a pattern, or NULL for the heaviest */
    const struct log_filter *log_filter;
};

struct report_view {
    const char *name;
    bool (*write)(const struct report_request *request, FILE *out, struct error *error);
    bool compares;     /* it can show a difference */
    bool lacks_stacks; /* so focus and drop cannot be served */
};

/* The error lists the views. */
const struct report_view *report_find(const char *name, struct error *error);

/* Writes the table under a heading, which in text is one line and in JSON the keys beside "rows".
 * Deletes `header` and frees the table. `row_count` is how many rows there are without a limit. */
void report_write_table(const struct report_request *request, const char *heading, cJSON *header,
                        struct table *table, size_t row_count, FILE *out);
/* The heading of a report on a tree: metric, total and filters. The caller frees it. */
char *report_tree_heading(const struct report_request *request, const struct tree *tree);
void report_append_filters(struct buffer *heading, const struct query *query);
/* report_write_table() under that heading. */
void report_write_tree_table(const struct report_request *request, const struct tree *tree,
                             struct table *table, size_t row_count, FILE *out);
/* One line of untrusted text, fitted to the width. */
void report_write_line(const struct report_request *request, const char *text, FILE *out);
size_t report_rows_shown(const struct report_request *request, size_t row_count);

bool report_info(const struct report_request *request, FILE *out, struct error *error);
bool report_top(const struct report_request *request, FILE *out, struct error *error);
/* The top view of a call graph, whose tree of times is given. */
bool report_calls(const struct report_request *request, const struct tree *times, FILE *out,
                  struct error *error);
bool report_tree(const struct report_request *request, FILE *out, struct error *error);
bool report_bottom_up(const struct report_request *request, FILE *out, struct error *error);
bool report_flame(const struct report_request *request, FILE *out, struct error *error);
bool report_callers(const struct report_request *request, FILE *out, struct error *error);
bool report_growth(const struct report_request *request, FILE *out, struct error *error);
bool report_modules(const struct report_request *request, FILE *out, struct error *error);
bool report_slices(const struct report_request *request, FILE *out, struct error *error);
bool report_logs(const struct report_request *request, FILE *out, struct error *error);
bool report_counters(const struct report_request *request, FILE *out, struct error *error);
bool report_threads(const struct report_request *request, FILE *out, struct error *error);
