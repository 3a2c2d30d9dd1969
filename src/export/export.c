#include "export/export.h"

#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "export/report.h"

static bool write_top(const struct export_request *request, enum table_format format, FILE *out,
                      struct error *error) {
    return report_top(
        &(struct report_request){session_analysis(request->session), request->query, format}, out,
        error);
}

static bool write_csv(const struct export_request *request, FILE *out, struct error *error) {
    return write_top(request, TABLE_CSV, out, error);
}

static bool write_json(const struct export_request *request, FILE *out, struct error *error) {
    return write_top(request, TABLE_JSON, out, error);
}

const struct exporter csv_exporter = {"csv", ".csv", "the table of functions, as CSV",
                                      .write = write_csv};
const struct exporter json_exporter = {"json", ".json", "the table of functions, as JSON",
                                       .write = write_json};

static const struct exporter *const exporters[] = {
    &folded_exporter, &csv_exporter,   &json_exporter,     &html_exporter,
    &svg_exporter,    &pprof_exporter, &perfetto_exporter,
};

const struct exporter *export_at(size_t index) {
    return index < COUNT_OF(exporters) ? exporters[index] : NULL;
}

static const char *name_at(const void *context, int index) {
    return export_at((size_t)index) ? exporters[index]->name : NULL;
}

const struct exporter *export_find(const char *name, struct error *error) {
    int index = option_choose(name, name_at, NULL, error);
    return index < 0 ? NULL : exporters[index];
}

const struct exporter *export_for_path(const char *path) {
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && export_at(i); i++)
        if (strcasecmp(exporters[i]->extension, extension) == 0)
            return exporters[i];
    return NULL;
}

bool export_write(const struct exporter *exporter, const struct export_request *request,
                  const char *path, struct error *error) {
    const char *before_path = session_before_path(request->session);
    if (file_is_same(path, session_path(request->session)) ||
        (before_path && file_is_same(path, before_path)))
        return error_set(error, "%s is the profile itself: export to another file", path);
    struct file_draft draft;
    if (!file_draft_open(&draft, path, error))
        return false;
    if (exporter->write(request, draft.stream, error))
        return file_draft_commit(&draft, error);
    file_draft_discard(&draft);
    return false;
}

bool export_convert(const char *input_path, const char *output_path, struct error *error) {
    const struct exporter *exporter = export_for_path(output_path);
    struct session *session = session_open(input_path, NULL, &(struct load_options){0}, error);
    bool is_written =
        session && session_load(session, error) &&
        export_write(exporter ? exporter : &html_exporter,
                     &(struct export_request){session, &(struct query){0}}, output_path, error);
    session_close(session);
    return is_written;
}
