#include "cli/connect.h"
#include "export/table.h"

static const struct column columns[] = {
    {"id", "device", COLUMN_TEXT},   {"kind", "kind", COLUMN_TEXT},
    {"state", "state", COLUMN_TEXT}, {"model", "model", COLUMN_TEXT},
    {"problem", NULL, COLUMN_TEXT},
};

static void print_devices(const device_entries *entries, enum table_format format) {
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    vector_each (entry, entries) {
        table_add_text(&table, entry->id);
        table_add_text(&table, device_kind_name(entry->kind));
        table_add_text(&table, entry->state);
        table_add_text(&table, entry->model);
        table_add_text(&table, entry->problem ? entry->problem : "");
    }
    table_write(&table, format, table_terminal_width(stdout), stdout);
    table_free(&table);
    fflush(stdout);
    vector_each (entry, entries)
        if (entry->problem)
            command_say("%s", entry->problem);
}

/* Nothing can discover a device over TCP or ssh, so one that is named is asked for itself. */
static bool list_named(device_entries *entries, const char *id, struct error *error) {
    struct device *device = connect_device(id, NULL, error);
    const struct device_description *description = device ? device_describe(device, error) : NULL;
    bool is_described = description;
    if (is_described)
        vector_push(entries,
                    (struct device_entry){memory_text(id), device_kind(device),
                                          memory_text("device"), memory_text(description->model)});
    device_close(device);
    return is_described;
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    const char *id = NULL;
    enum table_format format = TABLE_TEXT;
    if (!connect_parse(command, argc, argv, (void *[]){&id, &format}))
        return STATUS_USAGE;
    struct error error;
    device_entries entries = {0};
    bool is_whole = id ? list_named(&entries, id, &error) : device_list(&entries, NULL, &error);
    if (entries.count)
        print_devices(&entries, format);
    device_entries_free(&entries);
    return is_whole ? STATUS_DONE : command_fail(&error);
}

const struct command devices_command = {
    "devices",
    "[--device DEVICE] [OPTIONS]",
    "List this machine and the attached phones.\n"
    "They come from the adb server when one runs, and otherwise straight from USB.\n"
    "With --device, connect to that one and list it alone.",
    {&connect_options, &table_format_options},
    run,
};
