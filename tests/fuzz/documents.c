/* The files that users write, and a recorder's state. */
#include <stdio.h>
#include <unistd.h>

#include "capture/android/config.h"
#include "capture/spec.h"
#include "capture/state.h"
#include "fuzz.h"
#include "loader/settings.h"
#include "ui/toolkit/theme.h"

static void plan_on_phone(const struct capture_options *options, uint64_t *dice) {
    struct android_traits traits = {{true, fuzz_roll(dice, 2), 26 + (int)fuzz_roll(dice, 10)}};
    struct android_plan plan;
    struct android_config config = {0};
    struct error error;
    android_plan_make(&plan, options, &traits, fuzz_roll(dice, 2));
    /* A config of the user's own could name any file of this machine. */
    if (android_plan_check(&plan, &error) && plan.uses_perfetto && !options->config_path)
        android_config_make(&config, &plan, &error);
    android_config_free(&config);
    android_plan_free(&plan);
}

void fuzz_spec(struct fuzz_input *input) {
    struct capture_options options = {0};
    struct error error;
    if (spec_load(fuzz_write(input, "spec.json"), &options, &error) &&
        capture_options_finish(&options, &error)) {
        free(spec_format(&options));
        free(capture_options_to_text(&options));
        plan_on_phone(&options, &input->dice);
    }
    capture_options_free(&options);
}

void fuzz_config(struct fuzz_input *input) {
    struct capture_options options = {.config_path = memory_text(fuzz_write(input, "config"))};
    struct android_traits traits = {
        {true, fuzz_roll(&input->dice, 2), 29 + (int)fuzz_roll(&input->dice, 7)}};
    struct android_plan plan;
    struct android_config config;
    android_plan_make(&plan, &options, &traits, fuzz_roll(&input->dice, 2));
    android_config_make(&config, &plan, &(struct error){0});
    android_config_free(&config);
    android_plan_free(&plan);
    capture_options_free(&options);
}

void fuzz_theme(struct fuzz_input *input) {
    free(theme_load(fuzz_write(input, "theme.json"), &(struct error){0}));
}

void fuzz_settings(struct fuzz_input *input) {
    struct error error;
    struct settings settings;
    fuzz_write(input, ".config/stacktop/settings.json");
    settings_read(&settings, &error);
    /* Or the targets that open a session would stop at it. */
    unlink(settings.path);
    settings_free(&settings);

    struct capture_state state = {0};
    fuzz_write(input, "capture.state");
    if (capture_state_read("capture", &state, &error))
        fuzz_touch(capture_phase_name(state.phase));
    capture_state_free(&state);
}
