#include "ui/ui.h"

#include <string.h>

#include "loader/settings.h"
#include "ui/toolkit/keys.h"
#include "ui/toolkit/theme.h"

enum {
    AWAIT_POLL_MS = 20
};

static struct theme *load_first_theme(const char *name, const struct settings *settings,
                                      struct error *error) {
    if (name || !settings->theme)
        return theme_load(name ? name : "default", error);
    struct theme *theme = theme_load(settings->theme, error);
    if (!theme)
        error_prefix(error, "%s: \"theme\"", settings->path);
    return theme;
}

bool ui_open(struct ui *ui, const char *theme_name, struct error *error) {
    *ui = (struct ui){0};
    struct settings settings;
    struct theme *theme =
        settings_read(&settings, error) ? load_first_theme(theme_name, &settings, error) : NULL;
    if (theme)
        ui->terminal = terminal_open(
            theme, (struct terminal_options){settings.is_ascii, settings.ignores_mouse}, error);
    if (ui->terminal)
        ui->theme_name = memory_text(theme->name);
    free(theme);
    settings_free(&settings);
    return ui->terminal;
}

void ui_close(struct ui *ui) {
    terminal_close(ui->terminal);
    free(ui->theme_name);
}

bool ui_next_theme(struct ui *ui, struct error *error) {
    vector_text names = {0};
    theme_list(&names);
    size_t next = 0;
    for (size_t i = 0; i + 1 < names.count; i++)
        if (strcasecmp(names.items[i], ui->theme_name) == 0)
            next = i + 1;
    free(ui->theme_name);
    ui->theme_name = memory_text(names.items[next]);
    vector_free_texts(&names);
    struct theme *theme = theme_load(ui->theme_name, error);
    if (!theme)
        return false;
    canvas_use_theme(terminal_canvas(ui->terminal), theme);
    free(theme);
    return true;
}

static void draw_waiting(struct ui *ui, const char *what, const char *reason) {
    struct canvas *canvas = terminal_canvas(ui->terminal);
    struct box screen;
    if (terminal_begin(ui->terminal, &screen)) {
        struct box title = box_take_top(&screen, 1);
        struct box footer = box_inset(box_take_bottom(&screen, 1), 1, 0);
        canvas_fill(canvas, title, ROLE_BAR);
        canvas_put(canvas, &title, ROLE_BRAND, " stacktop ");
        char *text = memory_format("%s%s%s", what, *reason ? ": " : "...", reason);
        canvas_notice(canvas, screen, ROLE_FAINT, text);
        free(text);
        keys_draw_hint(canvas, &footer, "q", "quit");
    }
    terminal_show(ui->terminal);
}

bool ui_await_capture(struct ui *ui, struct capture_launch *launch, bool until_end) {
    for (;;) {
        struct launch_status status = capture_launch_poll(launch);
        if (status.phase == PHASE_ENDED || (status.has_file && !until_end))
            return true;
        draw_waiting(ui, until_end ? "Stopping the capture" : "Starting the capture",
                     status.reason);
        struct event event = terminal_wait(ui->terminal, NULL, 0, AWAIT_POLL_MS);
        if (event.kind == EVENT_QUIT || (event.kind == EVENT_KEY && event.key == 'q'))
            return false;
    }
}
