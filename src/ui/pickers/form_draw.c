#include <string.h>

#include "ui/pickers/form.h"

enum {
    LABEL_WIDTH = 24,
    VALUE_WIDTH = 20,
    HELP_ROWS = 2,
    WIDE_COLUMNS = 120, /* from here each row has room for its help */
};

static void draw_label(const struct form *form, const struct form_row *row, struct canvas *canvas,
                       struct box cell, style look) {
    const struct option_row *option = row->option;
    if (row->is_heading)
        canvas_format(
            canvas, &cell, look, "%s ",
            canvas_glyph(canvas, form->is_open[row->section] ? GLYPH_OPEN : GLYPH_CLOSED));
    else
        box_take_left(&cell, row->section > SECTION_GENERAL ? 4 : 2);
    canvas_put(canvas, &cell, look,
               option ? capture_field_of(option)->label : capture_section_title(row->section));
}

/* A source is also on through the switch for the whole system. */
static bool is_on(const struct form *form, const struct option_row *option, const char *value) {
    enum capture_source source = capture_source_find(option->name);
    return source < SOURCE_COUNT ? capture_options_source(form->picker->options, source) : !!value;
}

static void draw_value(const struct form *form, const struct option_row *option,
                       struct canvas *canvas, struct box cell, enum role ground) {
    const struct capture_field *field = capture_field_of(option);
    char *value = capture_field_text(option, form->picker->options);
    style given = style_on(ROLE_ACCENT, ground), faint = style_on(ROLE_FAINT, ground);
    if (field->kind == FIELD_SWITCH) {
        bool on = is_on(form, option, value);
        canvas_put(canvas, &cell, on ? given : style_on(ROLE_TEXT, ground), on ? "[x]" : "[ ]");
    } else if (value) {
        canvas_put(canvas, &cell, given, value);
    } else {
        canvas_put(canvas, &cell, faint, field->fallback ? field->fallback : "none");
    }
    free(value);
}

static const char *unit_of(const struct capture_field *field) {
    return field->kind == FIELD_BYTES      ? "bytes, KiB, MiB"
           : field->kind == FIELD_DURATION ? "ms, s, m, h"
           : field->unit                   ? field->unit
                                           : "";
}

static void draw_row(const struct form *form, struct canvas *canvas, size_t index) {
    const struct form_row *row = &form->rows.items[index];
    struct box line = list_draw_row(&form->list, canvas, index);
    enum role ground = list_ground(&form->list, index);
    style faint = style_on(ROLE_FAINT, ground);
    struct error why;
    bool is_available = form_row_is_available(form, row, &why);
    draw_label(form, row, canvas, box_take_left(&line, LABEL_WIDTH),
               is_available ? style_on(row->is_heading ? ROLE_STRONG : ROLE_TEXT, ground) : faint);
    if (!is_available) {
        /* What the device runs instead is in the header, and in the help below. */
        why.message[strcspn(why.message, ",")] = '\0';
        canvas_put(canvas, &line, faint, why.message);
        return;
    }
    if (!row->option)
        return;
    struct box value = box_take_left(&line, VALUE_WIDTH);
    box_take_left(&line, 2);
    if (form->is_editing && index == form->list.cursor)
        input_draw(&form->value, canvas, value, ROLE_FIELD_CURRENT);
    else
        draw_value(form, row->option, canvas, value, ground);
    struct box unit = box_take_left(&line, VALUE_WIDTH);
    canvas_put(canvas, &unit, faint, unit_of(capture_field_of(row->option)));
    if (form->list.box.width >= WIDE_COLUMNS)
        canvas_put(canvas, &line, faint, row->option->help);
}

static void draw_help(const struct form *form, struct canvas *canvas, struct box box) {
    const struct form_row *row = form_selected(form);
    canvas_fill(canvas, box, ROLE_BAR);
    box = box_inset(box, 1, 0);
    struct error problem;
    if (form->is_editing && !form_check_value(form, &problem)) {
        canvas_paragraph(canvas, &box, style_on(ROLE_ERROR, ROLE_BAR), problem.message);
        return;
    }
    canvas_paragraph(canvas, &box, ROLE_BAR,
                     row->option ? row->option->help
                                 : "Perfetto's buffers and limits on the device.");
    if (!form_row_is_available(form, row, &problem))
        canvas_format(canvas, &box, style_on(ROLE_WARNING, ROLE_BAR), "This %s.", problem.message);
}

void form_draw(void *self, struct canvas *canvas, struct box body) {
    struct form *form = self;
    const struct picker *picker = form->picker;
    char *command = form_command_line(form);
    picker_draw_note(canvas, &body, ROLE_ACCENT, command);
    free(command);
    draw_help(form, canvas, box_take_bottom(&body, HELP_ROWS));

    struct box notice = box_inset(box_take_top(&body, 1), 1, 0);
    const char *problem = errand_news(picker->visit)->problem;
    if (problem)
        canvas_put(canvas, &notice, ROLE_WARNING, problem);
    else if (picker->target_warning)
        canvas_format(canvas, &notice, ROLE_WARNING, "No CPU or heap profile of it: %s",
                      picker->target_warning);

    list_place(&form->list, body, form->rows.count);
    for (size_t index = form->list.top; index < list_end(&form->list); index++)
        draw_row(form, canvas, index);
}
