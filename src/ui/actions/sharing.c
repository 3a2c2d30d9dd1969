/* Taking what is on the screen elsewhere: exports, the clipboard and command lines. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "export/export.h"
#include "export/report.h"
#include "ui/actions/actions.h"
#include "ui/dialog.h"
#include "ui/selection.h"

static bool write_export(struct session *session, const struct query *query, const char *path,
                         const void *exporter, struct error *outcome) {
    if (!export_write(exporter, &(struct export_request){session, query}, path, outcome))
        return false;
    struct load_status status = session_status(session);
    error_set(outcome, "Wrote %s%s", path,
              status.phase != LOAD_DONE ? ", with what has been read so far"
              : status.is_naming        ? ", with the names that have been found so far"
                                        : "");
    return true;
}

static bool accept_path(void *target, int label, const char *path, struct error *error) {
    struct browser *browser = target;
    struct stat status;
    if (!*path || strcmp(path, "-") == 0)
        return error_set(error, "Type the name of a file.");
    if (lstat(path, &status) == 0)
        return error_set(error, "%s exists already. Type another name.", path);
    browser_say(browser, ROLE_TEXT, "Writing %s...", path);
    request_task(browser, write_export, path, browser->exporter);
    return true;
}

static char *fresh_name(const char *source, const char *extension) {
    const char *name = strcmp(source, "-") == 0 ? "profile" : text_base_name(source);
    const char *dot = strrchr(name, '.');
    int length = (int)(dot && dot > name ? (size_t)(dot - name) : strlen(name));
    extension += *extension == '.';
    char *path = memory_format("%.*s.%s", length, name, extension);
    for (int number = 2; access(path, F_OK) == 0; number++) {
        free(path);
        path = memory_format("%.*s-%d.%s", length, name, number, extension);
    }
    return path;
}

static void choose_format(void *target, int64_t index, bool is_added) {
    static const struct prompt prompt = {{"Export to"}, true, accept_path};
    struct browser *browser = target;
    browser->exporter = export_at((size_t)index);
    char *path = fresh_name(browser->source->path, browser->exporter->extension);
    prompt_open(browser, &prompt, browser, path);
    free(path);
}

static void ask_format(void *target, int which) {
    struct menu *menu = menu_open(target, "Export", choose_format, target);
    const struct exporter *exporter;
    /* The other formats hold nothing but stacks. */
    for (size_t i = 0; (exporter = export_at(i)); i++)
        if (browser_has_stacks(target) || exporter == &perfetto_exporter)
            menu_add(menu, (struct menu_item){exporter->name, exporter->summary, (int64_t)i});
}

static bool has_summary(const void *target) {
    return ((const struct browser *)target)->summary;
}

static void copy_stack(void *target, int which) {
    struct browser *browser = target;
    const struct view *view = tabs[browser->tab].view;
    bool shows_tree = view == &flame_view || view == &tree_view;
    struct tree *tree = shows_tree ? selection_tree(browser) : browser->tree;
    vector_u32 path = {0};
    tree_path(tree,
              shows_tree ? selection_node(browser)
                         : survey_heaviest(browser->survey, browser->subject.weights.function),
              &path);
    struct buffer text = {0};
    for (size_t i = 0; i < path.count; i++) {
        size_t index = tree->inversion ? path.count - 1 - i : i;
        text_append_printable(&text, tree->functions.items[path.items[index]].name);
        buffer_append_byte(&text, '\n');
    }
    terminal_copy(browser->ui->terminal, buffer_text(&text));
    browser_say(browser, ROLE_GOOD, "Copied a stack of %zu frame%s to the terminal's clipboard.",
                path.count, path.count == 1 ? "" : "s");
    buffer_free(&text);
    vector_free(&path);
}

static bool has_stack(const void *target) {
    return browser_has_subject(target) && ((const struct browser *)target)->tree;
}

static void append_option(struct buffer *line, const char *option, const char *value) {
    if (!value)
        return;
    buffer_format(line, " %s%s", option, *option ? " " : "");
    text_append_shell_word(line, value);
}

static void append_view(struct browser *browser, struct buffer *line) {
    const struct view *view = tabs[browser->tab].view;
    bool is_bottom_up =
        browser->selection.is_inverted && (view == &tree_view || view == &flame_view);
    append_option(line, "--view", is_bottom_up ? "bottom-up" : view->report);
    vector_text words = {0};
    if (view->list_options)
        view->list_options(browser_view_state(browser), &words);
    vector_each (word, &words)
        append_option(line, "", *word);
    vector_free_texts(&words);
}

static void append_command(struct browser *browser, struct buffer *line) {
    const struct browsing *source = browser->source;
    bool is_report = tabs[browser->tab].view->report;
    buffer_format(line, "stacktop %s",
                  source->before_path ? "diff"
                  : is_report         ? "report"
                                      : "info");
    append_option(line, "", source->before_path);
    append_option(line, "", source->path);
    append_option(line, "--format", source->before_path ? "text" : NULL);
    append_view(browser, line);
    struct query query = browser->query;
    const struct metric_total *metric = browser_metric(browser, NULL);
    query.skip_allocator &= metric && metric->is_heap;
    const struct report_view *view =
        is_report ? report_find(tabs[browser->tab].view->report, NULL) : NULL;
    if (view && view->lacks_stacks)
        query.filters.count = 0;
    query_append_arguments(line, &query);
    vector_each (path, &source->load->symbol_paths)
        append_option(line, "--symbols", *path);
    vector_each (path, &browser->added_symbol_paths)
        append_option(line, "--symbols", *path);
    append_option(line, "--mapping", source->load->mapping_path);
    if (source->load->gmon_rate_hz)
        buffer_format(line, " --gmon-rate %lld", (long long)source->load->gmon_rate_hz);
}

static void show_command(void *target, int which) {
    struct browser *browser = target;
    struct buffer line = {0}, printable = {0};
    append_command(browser, &line);
    text_append_printable(&printable, buffer_text(&line));
    terminal_copy(browser->ui->terminal, buffer_text(&printable));
    page_open(browser, "This view as a command (copied)", buffer_text(&printable));
    buffer_free(&line);
    buffer_free(&printable);
}

static const struct action rows[] = {
    {"x", "export what the query selects", "export", ask_format, has_summary},
    {"y", "copy the selected stack, the outermost frame first", "copy", copy_stack, has_stack},
    {"C", "show and copy the command line that prints this view", NULL, show_command},
};

const struct action_table sharing_actions = {"Sharing", rows, COUNT_OF(rows)};
