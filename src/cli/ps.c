#include "cli/connect.h"
#include "export/table.h"

/* A stacktop that asks over ssh reads these keys back. */
static const struct column columns[] = {
    {"pid", "pid", COLUMN_NUMBER},
    {"uid", "uid", COLUMN_NUMBER},
    {"cpu_time_ns", "cpu time", COLUMN_QUANTITY, "ns"},
    {"resident_bytes", "memory", COLUMN_QUANTITY, "bytes"},
    {"name", "name", COLUMN_TEXT},
    {NULL, "can be profiled", COLUMN_TEXT},
    {"can_profile", NULL, COLUMN_TEXT},
    {"reason", NULL, COLUMN_TEXT},
    {"package", NULL, COLUMN_TEXT},
    {"command", NULL, COLUMN_TEXT},
};

static void add_process(struct table *table, const struct device_process *process) {
    const char *verdict = device_verdict_name(process->verdict);
    const char *reason = process->reason ? process->reason : "";
    char *answer = memory_format("%s%s%s", verdict, *reason ? ": " : "", reason);
    table_add_integer(table, process->pid);
    table_add_integer(table, process->uid);
    table_add_integer(table, process->cpu_time_ns);
    table_add_integer(table, process->resident_bytes);
    table_add_text(table, process->name);
    table_add_text(table, answer);
    table_add_text(table, verdict);
    table_add_text(table, reason);
    table_add_text(table, process->package ? process->package : "");
    table_add_text(table, process->command);
    free(answer);
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    const char *id = "local";
    enum table_format format = TABLE_TEXT;
    if (!connect_parse(command, argc, argv, (void *[]){&id, &format}))
        return STATUS_USAGE;
    struct error error;
    device_processes processes = {0};
    struct device *device = connect_device(id, NULL, &error);
    bool is_listed = device && device_list_processes(device, &processes, &error);
    device_close(device);
    if (!is_listed)
        return command_fail(&error);

    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    vector_each (process, &processes)
        add_process(&table, process);
    table_write(&table, format, table_terminal_width(stdout), stdout);
    table_free(&table);
    device_processes_free(&processes);
    return STATUS_DONE;
}

const struct command ps_command = {
    "ps",
    "[--device DEVICE] [OPTIONS]",
    "List a device's processes, and whether each can be profiled.",
    {&connect_options, &table_format_options},
    run,
};
