/* The frame around the steps: the header, the foot, messages and the loop. */
#include "ui/pickers/pickers.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "capture/option_fields.h"
#include "ui/pickers/step.h"

enum {
    REDRAW_MS = 500,
    MOST_POSTPONED = 256,
};

void picker_set_text(char **place, const char *text) {
    char *copy = text ? memory_text(text) : NULL;
    free(*place);
    *place = copy;
}

void picker_go(struct picker *picker, const struct step *step) {
    picker->next_step = step;
}

void picker_finish(struct picker *picker, enum picker_outcome outcome) {
    picker->is_over = true;
    picker->outcome = outcome;
}

void picker_say(struct picker *picker, enum role role, const char *format, ...) {
    char text[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    picker_set_text(&picker->message, text);
    picker->message_role = role;
}

void picker_ask(struct picker *picker, const struct picker_question *question, const char *text) {
    picker->question = question;
    input_set(&picker->answer, text);
}

void picker_visit(struct picker *picker, const char *id) {
    errand_dismiss(&picker->errands, picker->visit);
    picker->visit = id ? errand_start(&picker->errands, ERRAND_PROCESSES, id, NULL) : NULL;
    if (!id)
        return;
    picker_set_text(&picker->device_id, id);
    bool is_android = device_id_is_adb(picker->device_id);
    /* What was chosen for a phone does not suit a Linux host, nor the reverse. */
    if (picker->target_name && picker->platform.is_android != is_android)
        picker->keeps_options = false;
    picker->platform = (struct capture_platform){.is_android = is_android};
    picker_set_text(&picker->options->device,
                    strcmp(picker->device_id, "local") == 0 ? NULL : picker->device_id);
}

void picker_draw_note(struct canvas *canvas, struct box *body, enum role role, const char *text) {
    int height = canvas_paragraph_height(text, body->width - 2);
    struct box note = box_inset(box_take_bottom(body, MIN(height, body->height / 2)), 1, 0);
    canvas_paragraph(canvas, &note, role, text);
}

static void draw_header(const struct picker *picker, struct canvas *canvas, struct box line) {
    canvas_fill(canvas, line, ROLE_BAR);
    canvas_put(canvas, &line, ROLE_BRAND, " stacktop ");
    box_take_right(&line, 1);
    canvas_put_right(canvas, &line, style_on(ROLE_ACCENT, ROLE_BAR), picker->step->title);
    box_take_right(&line, 2);
    if (!picker->visit)
        return;
    const struct news *news = errand_news(picker->visit);
    style strong = style_on(ROLE_STRONG, ROLE_BAR), faint = style_on(ROLE_FAINT, ROLE_BAR);
    canvas_format(canvas, &line, strong, " %s", news->model ? news->model : picker->device_id);
    if (picker->step == &form_step) {
        canvas_format(canvas, &line, faint, " %s ", canvas_glyph(canvas, GLYPH_NEXT));
        const vector_text *command = &picker->options->command;
        canvas_put(canvas, &line, strong, command->count ? command->items[0] : picker->target_name);
    }
    if (news->model)
        canvas_format(canvas, &line, faint, "  %s %s", news->system, news->build_type);
}

static void draw(struct picker *picker) {
    struct canvas *canvas = terminal_canvas(picker->terminal);
    struct box screen;
    if (terminal_begin(picker->terminal, &screen)) {
        draw_header(picker, canvas, box_take_top(&screen, 1));
        struct box foot = box_inset(box_take_bottom(&screen, 1), 1, 0);
        if (picker->message)
            picker_draw_note(canvas, &screen, picker->message_role, picker->message);
        picker->step->draw(picker->self, canvas, screen);
        if (picker->question) {
            canvas_format(canvas, &foot, ROLE_KEY, "%s: ", picker->question->label);
            input_draw(&picker->answer, canvas, foot, ROLE_FIELD_CURRENT);
        } else {
            actions_draw_hints(picker->step->keys, picker->self, canvas, &foot);
        }
    }
    terminal_show(picker->terminal);
}

static void answer(struct picker *picker, int key) {
    struct error error;
    if (key == PRESS_ENTER && !picker->question->accept(picker->self, picker->answer.text, &error))
        picker_say(picker, ROLE_ERROR, "%s", error.message);
    else if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        picker->question = NULL;
    else
        input_press(&picker->answer, key);
}

static void handle(struct picker *picker, struct event event) {
    picker_set_text(&picker->message, NULL);
    if (picker->question) {
        if (event.kind == EVENT_KEY)
            answer(picker, event.key);
    } else if (event.kind != EVENT_KEY ||
               !actions_run(picker->step->keys, picker->self, event.key)) {
        picker->step->handle(picker->self, event);
    }
}

/* Returns whether the step is ready for Enter. */
static bool update(struct picker *picker) {
    cancel_reset(picker->errands.bell);
    if (picker->visit && errand_collect(picker->visit)) {
        const struct news *news = errand_news(picker->visit);
        if (news->model)
            picker->platform = news->platform;
        /* Keys that were meant for a list must not act long after, when a device comes back. */
        if (news->problem && !news->is_waiting)
            picker->postponed.count = 0;
    }
    if (picker->next_step) {
        if (picker->step)
            picker->step->close(picker->self);
        picker->step = picker->next_step;
        picker->next_step = NULL;
        picker->self = picker->step->open(picker);
    }
    return picker->step->update(picker->self);
}

static bool is_key(struct event event, int key) {
    return event.kind == EVENT_KEY && event.key == key;
}

static void await_event(struct picker *picker, bool is_ready) {
    int bell_fd = cancel_fd(picker->errands.bell);
    struct event event = terminal_wait(picker->terminal, &bell_fd, 1, REDRAW_MS);
    if (is_key(event, PRESS_ESCAPE))
        picker->postponed.count = 0;
    bool is_early =
        picker->postponed.count || (!is_ready && !picker->question && is_key(event, PRESS_ENTER));
    if (event.kind == EVENT_QUIT)
        picker_finish(picker, PICKER_QUIT);
    else if (event.kind != EVENT_NONE && !is_early)
        handle(picker, event);
    else if (event.kind == EVENT_KEY && picker->postponed.count < MOST_POSTPONED)
        vector_push(&picker->postponed, event);
}

static void run(struct picker *picker) {
    while (!picker->is_over) {
        bool is_ready = update(picker);
        if (picker->is_over)
            return;
        if (is_ready && picker->postponed.count) {
            struct event *events = picker->postponed.items, first = *events;
            memmove(events, events + 1, --picker->postponed.count * sizeof first);
            handle(picker, first);
        } else {
            draw(picker);
            await_event(picker, is_ready);
        }
    }
}

/* Goes as far as the options already say. */
static void begin(struct picker *picker) {
    struct capture_options *options = picker->options;
    options->live = false; /* the viewer's own addition, which the user need not type */
    capture_field_each (row)
        picker->keeps_options |= habits_cover(row) && capture_field_is_given(row, options);
    bool has_target = capture_options_has_target(options);
    if (options->device || has_target)
        picker_visit(picker, options->device ? options->device : "local");
    picker_go(picker, has_target ? &form_step : picker->visit ? &process_step : &device_step);
    if (has_target)
        picker_set_text(&picker->target_name, habits_target(&picker->habits));
}

enum picker_outcome pickers_run(struct terminal *terminal, struct capture_options *options,
                                const char *message, char **path) {
    struct picker picker = {terminal, options};
    habits_load(&picker.habits);
    errands_begin(&picker.errands);
    begin(&picker);
    if (message)
        picker_say(&picker, ROLE_ERROR, "%s", message);
    run(&picker);

    picker.step->close(picker.self);
    picker_visit(&picker, NULL);
    errands_end(&picker.errands);
    habits_free(&picker.habits);
    vector_free(&picker.postponed);
    free(picker.device_id);
    free(picker.target_name);
    free(picker.target_warning);
    free(picker.message);
    *path = picker.path;
    return picker.outcome;
}
