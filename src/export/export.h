/* Writing a query's answer as a file. These run on the session's thread. */
#pragma once

#include <stdio.h>

#include "loader/session.h"

struct export_request {
    struct session *session;
    const struct query *query;
};

struct exporter {
    const char *name, *extension, *summary;
    bool is_binary;
    /* Write errors are noticed by the caller. */
    bool (*write)(const struct export_request *request, FILE *out, struct error *error);
};

extern const struct exporter folded_exporter, pprof_exporter, perfetto_exporter, svg_exporter,
    html_exporter, csv_exporter, json_exporter;

/* NULL past the last. */
const struct exporter *export_at(size_t index);
/* The error lists the formats. */
const struct exporter *export_find(const char *name, struct error *error);
/* By the path's extension; NULL when that names none. */
const struct exporter *export_for_path(const char *path);

/* An existing file keeps its content unless the export succeeds. "-" is standard output. */
bool export_write(const struct exporter *exporter, const struct export_request *request,
                  const char *path, struct error *error);
/* Loads a profile and exports all of it, in the format of the output's extension, else as HTML. */
bool export_convert(const char *input_path, const char *output_path, struct error *error);
