#include "cli/command.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum {
    HELP_COLUMN = 28,
    HELP_WIDTH = 80
};

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments) {
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    struct buffer safe = {0};
    text_append_printable_lines(&safe, message);
    fprintf(stderr, "stacktop: %s\n", buffer_text(&safe));
    buffer_free(&safe);
}

void command_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

enum exit_status command_fail(const struct error *error) {
    command_say("%s", error->message);
    return STATUS_FAILED;
}

enum exit_status command_misused(const struct command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See 'stacktop %s%s--help'.\n", command->name, *command->name ? " " : "");
    return STATUS_USAGE;
}

static void print_option(const struct option_row *row) {
    int column =
        row->letter ? printf("  -%c, --%s", row->letter, row->name) : printf("  --%s", row->name);
    if (row->value_name)
        column += printf(" %s", row->value_name);
    if (column > HELP_COLUMN - 2) {
        putchar('\n');
        column = 0;
    }
    struct buffer help = {0};
    text_append_wrapped(&help, row->help, HELP_COLUMN, HELP_COLUMN, HELP_WIDTH);
    printf("%*s%s\n", HELP_COLUMN - column, "", buffer_text(&help));
    buffer_free(&help);
}

void command_print_help(const struct command *command) {
    printf("usage: stacktop %s%s%s\n\n%s\n", command->name, *command->name ? " " : "",
           command->synopsis, command->summary);
    for (size_t i = 0; i < MOST_OPTION_TABLES && command->tables[i]; i++) {
        printf("\n%s:\n", command->tables[i]->title);
        for (size_t row = 0; row < command->tables[i]->count; row++)
            print_option(&command->tables[i]->rows[row]);
    }
}

struct match {
    const struct option_row *row;
    size_t table;
    int distance;
};

/* `word` has its dashes, and no "=value". */
static struct match find_nearest(const struct command *command, const char *word) {
    struct match best = {.distance = 3};
    for (size_t i = 0; i < MOST_OPTION_TABLES && command->tables[i]; i++) {
        for (size_t index = 0; index < command->tables[i]->count; index++) {
            const struct option_row *row = &command->tables[i]->rows[index];
            bool is_exact = word[1] == '-' ? strcmp(word + 2, row->name) == 0
                                           : word[1] == row->letter && !word[2];
            int distance = is_exact ? -1 : text_distance(word + strspn(word, "-"), row->name);
            if (distance < best.distance)
                best = (struct match){row, i, distance};
        }
    }
    return best;
}

/* Takes the option at `argv[*index]`, and steps over its value when that is the next word. */
static bool take_option(const struct command *command, char **argv, int *index,
                        void *const *targets, struct error *error) {
    const char *equals = strchr(argv[*index], '=');
    char word[80];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(argv[*index], "="), argv[*index]);
    struct match match = find_nearest(command, word);
    if (!match.row)
        return error_set(error, "unknown option %s", word);
    if (match.distance >= 0)
        return error_set(error, "unknown option %s; did you mean --%s?", word, match.row->name);
    const char *value = equals ? equals + 1 : NULL;
    if (!match.row->value_name && value)
        return error_set(error, "%s takes no value", word);
    if (match.row->value_name && !value) {
        value = argv[++*index];
        if (!value)
            return error_set(error, "%s needs a value: %s", word, match.row->value_name);
    }
    return match.row->apply(match.row, targets[match.table], value, error) ||
           error_prefix(error, "%s", word);
}

bool command_parse(const struct command *command, int argc, char **argv, void *const *targets,
                   struct arguments *arguments) {
    *arguments = (struct arguments){0};
    for (int i = 0; i < argc && !arguments->launch; i++) {
        struct error error;
        if (strcmp(argv[i], "--") == 0) {
            arguments->launch = argv + i + 1;
        } else if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            command_print_help(command);
            exit(STATUS_DONE);
        } else if (argv[i][0] != '-' || !argv[i][1]) {
            vector_push(&arguments->operands, argv[i]);
        } else if (!take_option(command, argv, &i, targets, &error)) {
            command_misused(command, "%s", error.message);
            vector_free(&arguments->operands);
            return false;
        }
    }
    return true;
}
