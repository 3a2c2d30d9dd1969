/* stacktop record */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/launch.h"
#include "capture/options.h"
#include "capture/recent.h"
#include "capture/recorder.h"
#include "cli/command.h"
#include "export/export.h"

struct record_options {
    const char *program_output;
    bool is_controlled;
};

static const struct option_row record_rows[] = {
    {"program-output", "FILE", "Put a launched program's output in this file.", option_set_text,
     offsetof(struct record_options, program_output)},
    {"controlled", NULL,
     "Take orders from standard input: s stops the capture, and so does the end of the input "
     "unless d came first.",
     option_set_flag, offsetof(struct record_options, is_controlled)},
};

static const struct option_table record_table = {"Recorder", record_rows, COUNT_OF(record_rows)};

static void say(void *owner, const char *message) {
    command_say("%s", message);
}

static char *quote(const char *path) {
    struct buffer word = {0};
    buffer_append_text(&word, *path == '-' ? "./" : "");
    text_append_shell_word(&word, path);
    return buffer_take_text(&word);
}

static void offer_recovery(void) {
    recent_captures captures = recent_list();
    vector_each (capture, &captures) {
        char *path = quote(capture->path);
        if (capture->condition == CAPTURE_ABANDONED)
            command_say("an earlier capture was interrupted. To recover it and clean up, run: "
                        "stacktop stop %s",
                        path);
        free(path);
    }
    recent_free(&captures);
}

static enum exit_status record_detached(const struct capture_options *options) {
    struct error error;
    struct capture_launch *launch = capture_launch_start(options, false, &error);
    if (!launch)
        return command_fail(&error);
    struct launch_status status = capture_launch_wait(launch, PHASE_RECORDING);
    if (status.phase >= PHASE_STOPPING)
        status = capture_launch_wait(launch, PHASE_ENDED);
    if (*status.messages)
        command_say("%s", status.messages);
    char *path = quote(capture_launch_path(launch));
    if (status.phase != PHASE_ENDED)
        command_say("recording in the background. Watch it with: stacktop %s\n"
                    "End it with: stacktop stop %s",
                    path, path);
    if (!status.has_failed)
        puts(capture_launch_path(launch));
    free(path);
    capture_launch_free(launch);
    return status.has_failed ? STATUS_FAILED : STATUS_DONE;
}

/* A launched program must not read the orders, so it gets no input. */
static int take_standard_input(void) {
    int control_fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
    return control_fd;
}

static void say_saved(const char *path) {
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    char *word = quote(path);
    command_say("saved %s in %s", units_format(status.st_size, "bytes").text, word);
    free(word);
}

static bool write_report(const char *path, const char *report, struct error *error) {
    if (!export_convert(path, report, error))
        return error_prefix(error, "the capture is saved, but its report is not");
    command_say("wrote the report to %s", report);
    return true;
}

static enum exit_status record_here(const struct capture_options *options,
                                    const struct record_options *own) {
    struct error error;
    if (!own->is_controlled)
        offer_recovery();
    char *path =
        options->output ? memory_text(options->output) : recent_create_file(options, &error);
    if (!path)
        return command_fail(&error);
    struct recorder_setup setup = {
        .options = options,
        .path = path,
        .control_fd = own->is_controlled ? take_standard_input() : -1,
        .program_output = own->program_output,
        .listener = {say},
    };
    /* A phone takes seconds to start, and a person waits for it before using the app. */
    if (!own->is_controlled && !options->command.count && isatty(STDERR_FILENO))
        setup.listener.start_message = "recording. Ctrl-C stops and saves it";
    bool has_data;
    bool is_done = recorder_run(&setup, &has_data, &error);
    if (has_data && !own->is_controlled)
        say_saved(path);
    if (has_data && options->report)
        is_done = write_report(path, options->report, is_done ? &error : NULL) && is_done;
    if (is_done && !has_data)
        is_done = error_set(&error, "nothing was recorded");
    free(path);
    return is_done ? STATUS_DONE : command_fail(&error);
}

/* Neither need exist yet. */
static bool is_same_file(const char *a, const char *b) {
    return strcmp(a, b) == 0 || file_is_same(a, b);
}

/* A report that cannot be written should not come to light after an hour's capture. */
static bool check_report(const char *report, struct error *error) {
    struct file_draft draft;
    if (!report || !file_draft_open(&draft, report, error))
        return !report;
    file_draft_discard(&draft);
    return true;
}

static bool check_usage(struct capture_options *options, const struct record_options *own,
                        const struct arguments *arguments, struct error *error) {
    if (arguments->operands.count)
        return error_set(error, "unexpected %s: a command goes after --, and a file after -o",
                         arguments->operands.items[0]);
    if (arguments->launch)
        capture_options_set_command(options, arguments->launch);
    if (!capture_options_finish(options, error))
        return false;
    if (!capture_options_has_target(options) && !capture_options_need_perfetto(options))
        return error_set(error, "say what to record: --pid, --name, --app, --all or -- COMMAND");
    bool is_piped = options->output && strcmp(options->output, "-") == 0;
    if (is_piped && isatty(STDOUT_FILENO))
        return error_set(error, "a trace is binary, and -o - would write it to the terminal");
    if (options->report && is_piped)
        return error_set(error, "--report reads the capture back, so it needs -o FILE");
    if (options->report && options->output && is_same_file(options->report, options->output))
        return error_set(error, "--report would replace the capture: give it another name");
    if (options->detach && (own->program_output || own->is_controlled))
        return error_set(error, "with --detach there is no input, and a program's output goes to "
                                "FILE.log: drop --controlled and --program-output");
    return true;
}

static enum exit_status run_record(const struct command *command, int argc, char **argv) {
    struct capture_options options = {0};
    struct record_options own = {0};
    struct arguments arguments;
    struct error error;
    enum exit_status status;
    if (!command_parse(command, argc, argv, (void *[]){&options, &own}, &arguments))
        status = STATUS_USAGE;
    else if (!check_usage(&options, &own, &arguments, &error))
        status = command_misused(command, "%s", error.message);
    else if (!check_report(options.report, &error))
        status = command_fail(&error);
    else
        status = options.detach ? record_detached(&options) : record_here(&options, &own);
    vector_free(&arguments.operands);
    capture_options_free(&options);
    return status;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "[OPTIONS] [-o FILE] TARGET",
    .summary = "Capture to a file, with no interface.\n"
               "TARGET is --pid N, --name PROCESS, --app PACKAGE, --all or -- COMMAND...\n"
               "It ends with its target, after --duration, on Ctrl-C or by 'stacktop stop'.",
    .tables = {&capture_option_table, &record_table},
    .run = run_record,
};
