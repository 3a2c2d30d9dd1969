/* The interface, as the commands see it. */
#pragma once

#include "capture/launch.h"
#include "capture/options.h"
#include "loader/session.h"
#include "ui/toolkit/terminal.h"

struct ui {
    struct terminal *terminal;
    char *theme_name;
};

/* Reads the settings and the theme, and takes the terminal. `theme_name` may be NULL. */
bool ui_open(struct ui *ui, const char *theme_name, struct error *error);
void ui_close(struct ui *ui);
/* On failure the theme after the bad one comes next. */
bool ui_next_theme(struct ui *ui, struct error *error);

struct browsing {
    struct session *session;
    const char *path, *before_path; /* the second is NULL but in a difference */
    const struct query *query;
    const struct load_options *load;
    /* Of a capture that this process started; else NULL. A retry changes the options. */
    struct capture_launch *launch;
    struct capture_options *options;
};

enum ui_outcome {
    UI_QUIT,
    UI_DETACH, /* leave the capture running */
    UI_RETRY,  /* capture again, with the options as they now are */
    UI_FAILED,
};

/* Takes over the session, and returns when the user leaves. It never ends the capture. */
enum ui_outcome ui_browse(struct ui *ui, const struct browsing *browsing, struct error *error);

/* Shows what the recorder is doing until it has a file or, with `until_end`, has ended. Returns
 * false when the user would rather not wait. */
bool ui_await_capture(struct ui *ui, struct capture_launch *launch, bool until_end);
