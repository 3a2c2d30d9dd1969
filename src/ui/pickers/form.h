/* The options form: rows made from the table of capture options, in sections that fold. */
#pragma once

#include "ui/pickers/step.h"

struct form_row {
    const struct option_row *option; /* NULL for a heading that is no switch */
    enum capture_section section;
    bool is_heading;
};

struct form {
    struct picker *picker;
    VECTOR(struct form_row) rows;
    struct list list;
    bool is_open[SECTION_BUFFERS + 1];
    bool is_editing;
    struct input value;
    char *warned_path; /* a spec that the user has been told exists */
};

static inline const struct form_row *form_selected(const struct form *form) {
    return &form->rows.items[form->list.cursor];
}

bool form_row_is_available(const struct form *form, const struct form_row *row, struct error *why);
/* Whether what is being typed could be accepted. */
bool form_check_value(const struct form *form, struct error *error);
/* The command that makes the same capture. The caller frees it. */
char *form_command_line(const struct form *form);

void form_draw(void *self, struct canvas *canvas, struct box body);
