/* How the commands that talk to a device choose it and reach it. */
#pragma once

#include "cli/command.h"
#include "device/device.h"

/* --device. The target is a `const char *`. */
extern const struct option_table connect_options;

/* Parses the arguments of a command that takes no operands. */
bool connect_parse(const struct command *command, int argc, char **argv, void *const *targets);
/* Opens a device, telling the user on standard error what is being waited for. */
struct device *connect_device(const char *id, const struct cancel *cancel, struct error *error);
