#include "cli/connect.h"

#include <unistd.h>

static const struct option_row rows[] = {
    {"device", "DEVICE", "local, an adb serial, tcp:HOST:PORT, usb:SERIAL or ssh:HOST.",
     option_set_text},
};

const struct option_table connect_options = {"Device", rows, COUNT_OF(rows)};

bool connect_parse(const struct command *command, int argc, char **argv, void *const *targets) {
    struct arguments arguments;
    if (!command_parse(command, argc, argv, targets, &arguments))
        return false;
    const char *extra = arguments.operands.count ? arguments.operands.items[0]
                        : arguments.launch       ? *arguments.launch
                                                 : NULL;
    if (extra)
        command_misused(command, "unexpected argument '%s': name a device with --device", extra);
    vector_free(&arguments.operands);
    return !extra;
}

static void say(void *context, const char *message) {
    command_say("%s", message);
}

struct device *connect_device(const char *id, const struct cancel *cancel, struct error *error) {
    bool is_attended = isatty(STDERR_FILENO);
    struct device_options options = {.cancel = cancel,
                                     .notify = say,
                                     .is_attended = is_attended,
                                     .may_use_terminal = is_attended};
    return device_open(id, &options, error);
}
