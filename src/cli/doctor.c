#include <string.h>

#include "base/text.h"
#include "capture/abilities.h"
#include "cli/connect.h"
#include "export/table.h"

/* A stacktop that asks over ssh reads these keys back. */
static const struct column columns[] = {
    {"name", "capture", COLUMN_TEXT},
    {"available", NULL, COLUMN_FLAG},
    {NULL, "works", COLUMN_TEXT},
    {"detail", "how, or why not", COLUMN_TEXT},
};

static cJSON *describe_in_json(const char *id, const struct device_description *description) {
    cJSON *header = memory_check(cJSON_CreateObject());
    json_add_text(header, "device", id);
    json_add_text(header, "model", description->model);
    json_add_text(header, "system", description->system);
    json_add_text(header, "build_type", description->build_type);
    json_add_text(header, "abi", description->abi);
    json_add_integer(header, "api_level", description->api_level);
    return header;
}

static void describe_in_text(const char *id, const struct device_description *description) {
    struct buffer line = {0}, safe = {0};
    buffer_format(&line, "%s: %s, %s, %s", id, description->model, description->system,
                  description->abi);
    if (*description->build_type)
        buffer_format(&line, ", %s build", description->build_type);
    text_append_printable(&safe, buffer_text(&line));
    printf("%s\n\n", buffer_text(&safe));
    buffer_free(&line);
    buffer_free(&safe);
}

static void print_report(const char *id, const struct device_description *description,
                         const abilities *list, enum table_format format) {
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    vector_each (ability, list) {
        for (char *line_break = ability->detail; (line_break = strchr(line_break, '\n'));)
            *line_break = ' ';
        table_add_text(&table, ability->name);
        table_add_integer(&table, ability->is_available);
        table_add_text(&table, ability->is_available ? "yes" : "no");
        table_add_text(&table, ability->detail);
    }
    if (format == TABLE_TEXT)
        describe_in_text(id, description);
    /* A fix is never cut to the terminal's width. */
    if (format == TABLE_JSON)
        table_write_json_within(&table, describe_in_json(id, description), stdout);
    else
        table_write(&table, format, 0, stdout);
    table_free(&table);
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    const char *id = "local";
    enum table_format format = TABLE_TEXT;
    if (!connect_parse(command, argc, argv, (void *[]){&id, &format}))
        return STATUS_USAGE;
    struct error error;
    abilities list = {0};
    struct device *device = connect_device(id, NULL, &error);
    const struct device_description *description = device ? device_describe(device, &error) : NULL;
    bool is_examined = description && abilities_list(device, &list, &error);
    if (is_examined)
        print_report(id, description, &list, format);
    abilities_free(&list);
    device_close(device);
    return is_examined ? STATUS_DONE : command_fail(&error);
}

const struct command doctor_command = {
    "doctor",
    "[--device DEVICE] [OPTIONS]",
    "Say what can be captured on a device, what cannot, and the fix.",
    {&connect_options, &table_format_options},
    run,
};
