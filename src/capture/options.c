/* Capture options as a whole. */
#include "capture/options.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "capture/option_fields.h"
#include "device/device.h"

void capture_options_set_command(struct capture_options *options, char *const *words) {
    vector_text command = {0};
    for (; words && *words; words++)
        vector_push(&command, memory_text(*words));
    if (command.count) {
        vector_push(&command, NULL);
        command.count--;
    }
    vector_free_texts(&options->command);
    options->command = command;
}

void capture_options_clear_target(struct capture_options *options) {
    capture_field_each (row)
        if (capture_field_of(row)->section == SECTION_TARGET)
            capture_field_clear(row, options);
    capture_options_set_command(options, NULL);
}

static int count_targets(const struct capture_options *options) {
    return !!options->pid + !!options->name + !!options->app + options->all +
           !!options->command.count;
}

bool capture_options_has_target(const struct capture_options *options) {
    return count_targets(options) > 0;
}

bool capture_options_are_for_phone(const struct capture_options *options) {
    return options->device ? device_id_is_adb(options->device) : options->app != NULL;
}

bool capture_options_leave_out(const struct capture_options *options, enum capture_source source) {
    bool is_named = false;
    vector_text names = {0};
    capture_list_split(options->without, &names);
    vector_each (name, &names)
        is_named = is_named || capture_source_find(*name) == source;
    vector_free_texts(&names);
    return is_named;
}

bool capture_options_source(const struct capture_options *options, enum capture_source source) {
    return (options->sources[source] || (options->system && source <= SOURCE_GPU)) &&
           !capture_options_leave_out(options, source);
}

bool capture_options_any_source(const struct capture_options *options) {
    for (int source = 0; source < SOURCE_COUNT; source++)
        if (capture_options_source(options, source))
            return true;
    return options->ftrace_events || options->atrace_categories || options->track_categories;
}

bool capture_options_need_perfetto(const struct capture_options *options) {
    return options->config_path || capture_options_any_source(options);
}

/* Turns on what an option plainly asks for, and the CPU when nothing is. */
static void choose_captures(struct capture_options *options) {
    options->heap |= options->all_heaps || options->java_heap || options->dump_at_peak;
    options->cpu |= options->off_cpu;
    if (options->heap || options->gprof || capture_options_need_perfetto(options))
        return;
    if (!options->cpu && (options->interval_bytes || options->shmem_bytes))
        options->heap = true;
    else
        options->cpu = true;
}

static bool check_target(const struct capture_options *options, struct error *error) {
    if (count_targets(options) > 1)
        return error_set(error, "give one target: --pid, --name, --app, --all or -- COMMAND");
    if (options->launch && !options->app)
        return error_set(error, "--launch starts an app: name it with --app PACKAGE");
    if (options->gprof && count_targets(options) && !options->command.count)
        return error_set(error, "--gprof runs a program that was built with -pg: give -- COMMAND");
    return true;
}

static bool check_captures(const struct capture_options *options, struct error *error) {
    bool has_others = options->cpu || options->heap || capture_options_any_source(options);
    if (options->gprof && (has_others || options->config_path))
        return error_set(error, "--gprof makes a gmon.out, which holds nothing else: record the "
                                "other captures in another run");
    if (options->config_path && has_others)
        return error_set(error, "--config says all that is recorded: drop --cpu, --heap and the "
                                "system sources, or add them to that file");
    bool needs_simpleperf = options->off_cpu || options->simpleperf_arguments;
    if (needs_simpleperf && options->sampler && options->sampler != SAMPLER_SIMPLEPERF)
        return error_set(error, "--off-cpu and --simpleperf-args need --sampler simpleperf");
    if (options->detach && options->output && strcmp(options->output, "-") == 0)
        return error_set(error, "--detach needs a file to record into: give -o FILE");
    return true;
}

bool capture_options_finish(struct capture_options *options, struct error *error) {
    /* A spec's app_name is the target when nothing else names one. */
    if (options->process_name && !capture_options_has_target(options)) {
        options->name = options->process_name;
        options->process_name = NULL;
    }
    choose_captures(options);
    return check_target(options, error) && check_captures(options, error);
}

bool capture_options_check_platform(const struct capture_options *options,
                                    const struct capture_platform *platform, struct error *error) {
    struct error why;
    capture_field_each (row) {
        enum capture_field_kind kind = capture_field_of(row)->kind;
        if (kind != FIELD_BYTES && kind != FIELD_DURATION && capture_field_is_given(row, options) &&
            !capture_field_is_available(row, platform, &why))
            return error_set(error, "--%s %s%s", row->name, why.message,
                             platform->is_android ? "" : ". Choose one with --device SERIAL");
    }
    if (platform->is_android && options->sampler == SAMPLER_TIMER)
        return error_set(error, "--sampler timer is for Linux hosts: use perfetto or simpleperf");
    return true;
}

void capture_options_to_arguments(const struct capture_options *options, vector_text *arguments) {
    capture_field_each (row) {
        char *value = capture_field_text(row, options);
        if (!value)
            continue;
        vector_push(arguments, row->letter ? memory_format("-%c", row->letter)
                                           : memory_format("--%s", row->name));
        if (row->value_name)
            vector_push(arguments, value);
        else
            free(value);
    }
    if (options->command.count)
        vector_push(arguments, memory_text("--"));
    vector_each (word, &options->command)
        vector_push(arguments, memory_text(*word));
}

char *capture_options_to_text(const struct capture_options *options) {
    vector_text arguments = {0};
    capture_options_to_arguments(options, &arguments);
    struct buffer line = {0};
    vector_each (word, &arguments) {
        if (line.size)
            buffer_append_byte(&line, ' ');
        text_append_shell_word(&line, *word);
    }
    vector_free_texts(&arguments);
    return buffer_take_text(&line);
}

void capture_options_copy(struct capture_options *to, const struct capture_options *from) {
    *to = (struct capture_options){0};
    capture_field_each (row)
        capture_field_copy(row, to, from);
    capture_options_set_command(to, from->command.items);
}

void capture_options_free(struct capture_options *options) {
    capture_field_each (row)
        capture_field_clear(row, options);
    capture_options_set_command(options, NULL);
}
