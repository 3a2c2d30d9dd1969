#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"
#include "cli/connect.h"
#include "device/stored.h"
#include "export/table.h"

struct pull {
    const char *path, *output;
    bool only_lists;
    enum table_format format;
};

static const struct option_row rows[] = {
    {"output", "OUT",
     "A folder to fetch into, where nothing is replaced; or, for one PATH, a file, or - for "
     "standard output. The default is the current folder.",
     option_set_text, offsetof(struct pull, output), .letter = 'o'},
    {"list", NULL, "List the files, and fetch none.", option_set_flag,
     offsetof(struct pull, only_lists)},
};

static const struct option_table pull_options = {"Fetching", rows, COUNT_OF(rows)};

static const struct column columns[] = {
    {"path", "on the device", COLUMN_TEXT},
    {"size_bytes", "size", COLUMN_QUANTITY, "bytes"},
    {"modified", "modified", COLUMN_TEXT},
    {"saved", "saved as", COLUMN_TEXT},
};

/* A signal ends the transfer rather than the process, so that no part of a file is left behind. */
static struct cancel *interruption;

static void interrupt(int signal_number) {
    cancel_trigger(interruption);
}

static void handle_signals(void (*handler)(int)) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

static void add_file(struct table *table, const struct stored_file *file) {
    char modified[32];
    struct tm parts;
    strftime(modified, sizeof modified, "%F %T",
             localtime_r(&(time_t){file->modified_unix_seconds}, &parts));
    table_add_text(table, file->path);
    table_add_integer(table, file->size_bytes);
    table_add_text(table, modified);
}

/* One file that cannot be read does not hold up the others, but a device that has gone does. */
static bool fetch_listed(struct device *device, const stored_files *files, const struct pull *pull,
                         struct error *error) {
    if (pull->output && strcmp(pull->output, "-") == 0)
        return error_set(error, "-o - takes one file: give its PATH, or a folder to fetch into");
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns) - pull->only_lists);
    size_t missing = 0;
    bool is_reachable = true;
    vector_each (file, files) {
        add_file(&table, file);
        if (pull->only_lists)
            continue;
        const char *folder = pull->output ? pull->output : ".";
        char *saved = is_reachable ? stored_fetch(device, file->path, folder, error) : NULL;
        if (!saved && is_reachable) {
            command_fail(error);
            is_reachable = device_answers(device);
        }
        table_add_text(&table, saved ? saved : "");
        missing += !saved;
        free(saved);
    }
    if (files->count || pull->format != TABLE_TEXT)
        table_write(&table, pull->format, 0, stdout);
    table_free(&table);
    return !missing || error_set(error, "%zu of %zu files were not fetched", missing, files->count);
}

static bool names_folder(const char *output) {
    struct stat status;
    return !output || text_ends_with(output, "/") ||
           (strcmp(output, "-") != 0 && stat(output, &status) == 0 && S_ISDIR(status.st_mode));
}

static bool fetch_one(struct device *device, const struct pull *pull, struct error *error) {
    if (!names_folder(pull->output))
        return device_pull_to_file(device, pull->path, pull->output, error);
    char *saved = stored_fetch(device, pull->path, pull->output ? pull->output : ".", error);
    if (!saved)
        return false;
    command_say("saved %s", saved);
    free(saved);
    return true;
}

static bool pull_from(struct device *device, const struct pull *pull, struct error *error) {
    stored_files files = {0};
    bool is_done = pull->path ? stored_list_folder(device, pull->path, &files, error)
                              : stored_list(device, &files, error);
    if (is_done && pull->path && !files.count && !pull->only_lists) {
        is_done = fetch_one(device, pull, error);
    } else if (is_done) {
        if (!files.count && !pull->path)
            command_say("%s holds no traces. Record one with System Tracing, in the developer "
                        "options, or give a PATH.",
                        device_id(device));
        else if (!files.count)
            command_say("%s is not a folder with files in it that can be listed on %s", pull->path,
                        device_id(device));
        is_done = fetch_listed(device, &files, pull, error);
    }
    stored_files_free(&files);
    return is_done;
}

static enum exit_status connect_and_pull(const char *id, const struct pull *pull) {
    struct error error;
    interruption = cancel_create();
    handle_signals(interrupt);
    char *chosen = id ? memory_text(id) : device_default_phone(interruption, &error);
    struct device *device = chosen ? connect_device(chosen, interruption, &error) : NULL;
    bool is_done = device && pull_from(device, pull, &error);
    device_close(device);
    free(chosen);
    handle_signals(SIG_DFL);
    cancel_free(interruption);
    return is_done ? STATUS_DONE : command_fail(&error);
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    const char *id = NULL;
    struct pull pull = {0};
    struct arguments arguments;
    if (!command_parse(command, argc, argv, (void *[]){&id, &pull, &pull.format}, &arguments))
        return STATUS_USAGE;
    for (char **word = arguments.launch; word && *word; word++)
        vector_push(&arguments.operands, *word);
    size_t count = arguments.operands.count;
    pull.path = count ? arguments.operands.items[0] : NULL;
    vector_free(&arguments.operands);
    if (count > 1)
        return command_misused(command, "give one PATH, and where it goes with -o");
    if (pull.output && !*pull.output)
        return command_misused(command, "-o is empty: give a file or a folder");
    if (!pull.path && id && !device_id_is_adb(id))
        return command_misused(command, "only a phone has traces to list: give a PATH on %s", id);
    if (pull.path && stored_path_in_log_line(pull.path))
        pull.path = stored_path_in_log_line(pull.path);
    return connect_and_pull(id, &pull);
}

const struct command pull_command = {
    "pull",
    "[--device DEVICE] [PATH] [-o OUT]",
    "Fetch a file from a device, or the traces that a phone already holds.\n"
    "With no PATH: System Tracing's files, those in /data/misc/perfetto-traces, and\n"
    "/sdcard/gmon.out. The default device is ANDROID_SERIAL, else the only phone.",
    {&connect_options, &pull_options, &table_format_options},
    run,
};
