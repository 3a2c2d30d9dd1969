/* stacktop config: prints the Perfetto config of a capture, with no device. */
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/android/config.h"
#include "capture/android/simpleperf_words.h"
#include "capture/spec.h"
#include "cli/command.h"

struct config_options {
    struct android_traits traits;
    bool wants_spec;
};

static bool set_release(const struct option_row *row, void *target, const char *value,
                        struct error *error) {
    int64_t release;
    if (!units_parse_integer(value, 9, 99, &release, error))
        return false;
    int *api_level = &((struct config_options *)target)->traits.platform.api_level;
    *api_level = 1;
    while (capture_android_release(*api_level) < release)
        ++*api_level;
    return true;
}

static const struct option_row rows[] = {
    {"android", "RELEASE", "Tune for this version of Android, such as 10, not for a recent one.",
     set_release},
    {"as-spec", NULL, "Print the options as a spec instead.", option_set_flag,
     offsetof(struct config_options, wants_spec)},
};

static const struct option_table table = {"Output", rows, COUNT_OF(rows)};

static void print_simpleperf_comment(const struct android_plan *plan) {
    struct buffer words = {0}, line = {0};
    struct simpleperf_choice choice = simpleperf_first_choice(plan->options);
    simpleperf_append_options(&words, plan, &choice);
    text_append_printable(&line, buffer_text(&words));
    printf("# %s: simpleperf record%s\n",
           plan->uses_perfetto ? "The CPU is sampled beside this" : "No Perfetto config is needed",
           buffer_text(&line));
    buffer_free(&words);
    buffer_free(&line);
}

static enum exit_status print_config(const struct capture_options *options,
                                     const struct android_traits *traits) {
    struct android_plan plan;
    struct android_config config = {0};
    struct error error;
    android_plan_make(&plan, options, traits, options->live);
    bool ok = android_plan_check(&plan, &error) &&
              (!plan.uses_perfetto || android_config_make(&config, &plan, &error));
    if (ok && plan.sampler == SAMPLER_SIMPLEPERF)
        print_simpleperf_comment(&plan);
    if (ok)
        fputs(options->gprof ? "# No Perfetto config is needed: the program writes gmon.out.\n"
                             : buffer_text(&config.text),
              stdout);
    android_config_free(&config);
    android_plan_free(&plan);
    return ok ? STATUS_DONE : command_fail(&error);
}

static enum exit_status print_spec(const struct capture_options *options) {
    char *spec = spec_format(options);
    fputs(spec, stdout);
    free(spec);
    return STATUS_DONE;
}

static enum exit_status run(const struct command *command, int argc, char **argv) {
    struct capture_options options = {0};
    struct config_options own = {.traits.platform.is_android = true};
    struct arguments arguments;
    struct error error;
    enum exit_status status = STATUS_USAGE;
    if (command_parse(command, argc, argv, (void *[]){&options, &own}, &arguments)) {
        capture_options_set_command(&options, arguments.launch);
        if (arguments.operands.count)
            command_misused(command, "unexpected '%s'; a command goes after --",
                            arguments.operands.items[0]);
        else if (!capture_options_finish(&options, &error))
            command_misused(command, "%s", error.message);
        else
            status = own.wants_spec ? print_spec(&options) : print_config(&options, &own.traits);
        vector_free(&arguments.operands);
    }
    capture_options_free(&options);
    return status;
}

const struct command config_command = {
    "config",
    "[CAPTURE] [TARGET]",
    "Print the Perfetto text config of a capture.\n"
    "It needs no device, and can be piped into 'perfetto --txt -c -'.",
    {&capture_option_table, &table},
    run,
};
