/* stacktop with no command: the pickers, a file, or a live capture. */
#include "cli/browse.h"

#include <string.h>
#include <unistd.h>

#include "capture/recorder.h"
#include "capture/state.h"
#include "cli/live.h"
#include "ui/pickers/pickers.h"
#include "ui/ui.h"

static const struct option_row theme_row = {
    "theme", "NAME",
    "default, dark, light, high-contrast, colour-blind-safe, mono, one of your own, or a file",
    option_set_text};
const struct option_table browse_screen_options = {"Screen", &theme_row, 1};

bool browse_is_possible(void) {
    return terminal_is_present();
}

static bool is_being_recorded(const char *path) {
    return strcmp(path, "-") != 0 && capture_condition(path) == CAPTURE_LIVE;
}

static void say(void *owner, const char *message) {
    command_say("%s", message);
}

/* What could not be recovered is no reason to withhold the rest. */
static void recover(const char *path) {
    struct error error;
    if (strcmp(path, "-") != 0 && capture_condition(path) == CAPTURE_ABANDONED &&
        !recorder_recover(path, (struct recorder_listener){say}, &error))
        command_say("%s", error.message);
}

enum exit_status browse_files(struct reading *reading, const char *path, const char *before_path,
                              const char *theme) {
    struct ui ui;
    struct error error;
    recover(path);
    struct browsing browsing = {reading_open(reading, path, before_path, &error), path, before_path,
                                &reading->query, &reading->load};
    if (!browsing.session)
        return command_fail(&error);
    if (!ui_open(&ui, theme, &error)) {
        session_close(browsing.session);
        return command_fail(&error);
    }
    enum ui_outcome outcome = ui_browse(&ui, &browsing, &error);
    ui_close(&ui);
    if (is_being_recorded(path))
        live_say_running(path);
    return outcome == UI_FAILED ? command_fail(&error) : STATUS_DONE;
}

static enum exit_status open_file(struct reading *reading, const char *path, const char *theme) {
    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
        return command_misused(&browse_command, "- reads a profile from a pipe, and there is none");
    return browse_is_possible() ? browse_files(reading, path, NULL, theme)
                                : reading_print_flame(reading, path, true);
}

static enum exit_status capture(struct reading *reading, struct capture_options *options,
                                const char *theme) {
    struct ui ui;
    struct error error;
    if (!browse_is_possible())
        return live_print(reading, options);
    if (!ui_open(&ui, theme, &error))
        return command_fail(&error);
    struct live live = {0};
    live_show(&live, &ui, reading, options);
    ui_close(&ui);
    return live_finish(&live);
}

static enum exit_status pick(struct reading *reading, struct capture_options *options,
                             const char *theme) {
    struct ui ui;
    struct live live = {0};
    if (!ui_open(&ui, theme, &live.error))
        return command_fail(&live.error);
    char *path = NULL;
    /* A capture that cannot start leads back to its options, with the reason. */
    while (pickers_run(ui.terminal, options, live.has_failed ? live.error.message : NULL, &path) ==
           PICKER_START_CAPTURE) {
        live_show(&live, &ui, reading, options);
        if (!live_discard_failed_start(&live))
            break;
    }
    ui_close(&ui);
    live.has_failed &= live.launch != NULL;
    enum exit_status status = live_finish(&live);
    if (path)
        status = browse_files(reading, path, NULL, theme);
    free(path);
    return status;
}

static enum exit_status dispatch(struct reading *reading, struct capture_options *options,
                                 const struct arguments *arguments, const char *theme) {
    struct error error;
    size_t files = arguments->operands.count;
    capture_options_set_command(options, arguments->launch);
    vector_text given = {0};
    capture_options_to_arguments(options, &given);
    bool has_capture_options = given.count;
    vector_free_texts(&given);
    if (files > 1 || (files && has_capture_options))
        return command_misused(&browse_command,
                               "give one file, or a target to capture; a program to launch goes "
                               "after --, as in 'stacktop -- %s'",
                               arguments->operands.items[0]);
    if (files)
        return open_file(reading, arguments->operands.items[0], theme);
    if (options->output && strcmp(options->output, "-") == 0)
        return command_misused(&browse_command, "-o - is for 'stacktop record'");
    if (!capture_options_has_target(options) && browse_is_possible())
        return pick(reading, options, theme);
    if (!capture_options_finish(options, &error))
        return command_misused(&browse_command, "%s", error.message);
    if (!capture_options_has_target(options))
        return command_misused(&browse_command,
                               "with no terminal there are no pickers: name a file, or a target "
                               "such as --pid N or -- COMMAND");
    return capture(reading, options, theme);
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    struct reading reading = {0};
    struct capture_options options = {0};
    const char *theme = NULL;
    struct arguments arguments;
    enum exit_status status = STATUS_USAGE;
    if (command_parse(command, argc, argv,
                      (void *[]){&options, &reading.query, &reading.load, &theme}, &arguments))
        status = dispatch(&reading, &options, &arguments, theme);
    vector_free(&arguments.operands);
    capture_options_free(&options);
    reading_free(&reading);
    return status;
}

const struct command browse_command = {
    "",
    "[FILE | [CAPTURE] TARGET] [QUERY]",
    "Browse a profile, or capture one and watch it grow. With neither, pick a device and a "
    "process.\n"
    "With no terminal, the flame graph is printed as text.",
    {&capture_option_table, &query_options, &load_option_table, &browse_screen_options},
    run,
};
