#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "config.h"

static const struct command *const commands[] = {
    &record_command, &stop_command,   &config_command, &devices_command,
    &ps_command,     &doctor_command, &pull_command,   &info_command,
    &report_command, &diff_command,   &export_command,
};

static void print_commands(void) {
    puts("\nCommands, each with its own --help:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-9s %.*s\n", commands[i]->name, (int)strcspn(commands[i]->summary, "\n"),
               commands[i]->summary);
}

/* A word that names no file, and is a slip away from a command. */
static const struct command *misspelt_command(const char *word) {
    for (size_t i = 0; i < COUNT_OF(commands) && *word != '-' && access(word, F_OK) != 0; i++)
        if (text_distance(word, commands[i]->name) <= (int)strlen(commands[i]->name) / 3)
            return commands[i];
    return NULL;
}

static enum exit_status dispatch(int argc, char **argv) {
    const char *first = argc > 1 ? argv[1] : "";
    if (strcmp(first, "--version") == 0) {
        puts(PACKAGE_STRING);
        return STATUS_DONE;
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 ||
        (strcmp(first, "help") == 0 && !file_is_regular(first))) {

        command_print_help(&browse_command);
        print_commands();
        return STATUS_DONE;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(first, commands[i]->name) == 0)
            return commands[i]->run(commands[i], argc - 2, argv + 2);

    const struct command *meant = misspelt_command(first);
    if (meant)
        return command_misused(&browse_command, "%s is no command or file; did you mean %s?", first,
                               meant->name);
    return browse_command.run(&browse_command, argc - 1, argv + 1);
}

int main(int argc, char **argv) {
    /* Only the character set follows the locale: numbers are written the same everywhere. */
    setlocale(LC_CTYPE, "");
    /* Large blocks get mappings of their own, so they grow without copying and go back when freed.
     */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    enum exit_status status = dispatch(argc, argv);
    if (status != STATUS_FAILED && (fflush(stdout) != 0 || ferror(stdout))) {
        struct error error;
        error_from_errno(&error, "cannot write standard output");
        return command_fail(&error);
    }
    return status;
}
