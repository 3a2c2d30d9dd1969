/* The third picker: what the keys do in the options form. */
#include <string.h>
#include <unistd.h>

#include "base/words.h"
#include "capture/option_fields.h"
#include "capture/spec.h"
#include "ui/pickers/form.h"

/* The switch that a section hangs on; NULL for one that has none. */
static const struct option_row *switch_of(enum capture_section section) {
    static const char *const names[SECTION_BUFFERS + 1] = {
        [SECTION_CPU] = "cpu", [SECTION_HEAP] = "heap", [SECTION_SYSTEM] = "system"};
    return names[section] ? capture_field_find(names[section]) : NULL;
}

static const struct option_row *first_of(enum capture_section section) {
    const struct option_row *row = capture_option_table.rows;
    while (capture_field_of(row)->section != section)
        row++;
    return row;
}

bool form_row_is_available(const struct form *form, const struct form_row *row, struct error *why) {
    const struct capture_options *options = form->picker->options;
    const struct option_row *option = row->option ? row->option : first_of(row->section);
    if (option->offset == offsetof(struct capture_options, gprof) && !options->command.count)
        return error_set(why, "needs a command to launch");
    return capture_field_is_available(option, &form->picker->platform, why);
}

/* Leaves only what this device and this target allow, with the default capture turned on. */
static void settle_options(struct form *form) {
    struct picker *picker = form->picker;
    if (!picker->keeps_options)
        habits_apply_options(&picker->habits, picker->platform.is_android, picker->options);
    picker->keeps_options = true;
    capture_field_each (option)
        if (habits_cover(option) && !form_row_is_available(form, &(struct form_row){option}, NULL))
            capture_field_clear(option, picker->options);
    capture_options_finish(picker->options, NULL);
}

static void *open_form(struct picker *picker) {
    struct form *form = memory_zeroed(1, sizeof *form);
    form->picker = picker;
    settle_options(form);
    capture_field_each (option)
        form->is_open[capture_field_of(option)->section] |=
            capture_field_is_given(option, picker->options);
    form->is_open[SECTION_GENERAL] = true;
    return form;
}

static void close_form(void *self) {
    struct form *form = self;
    vector_free(&form->rows);
    free(form->warned_path);
    free(form);
}

/* A phone's form says what another phone could do. On Linux those rows would be half of it. */
static bool is_listed(const struct form *form, const struct option_row *option) {
    const struct capture_platform *platform = &form->picker->platform;
    return platform->is_android || capture_field_is_available(option, platform, NULL);
}

static bool update_form(void *self) {
    struct form *form = self;
    form->rows.count = 0;
    for (enum capture_section section = SECTION_GENERAL; section <= SECTION_BUFFERS; section++) {
        const struct option_row *heading = switch_of(section);
        if (section != SECTION_GENERAL)
            vector_push(&form->rows, (struct form_row){heading, section, true});
        capture_field_each (option)
            if (form->is_open[section] && capture_field_of(option)->section == section &&
                option != heading && is_listed(form, option))
                vector_push(&form->rows, (struct form_row){option, section});
        if (section == SECTION_GENERAL && form->picker->options->app)
            vector_push(&form->rows, (struct form_row){capture_field_find("launch"), section});
    }
    list_place(&form->list, form->list.box, form->rows.count);
    return true;
}

char *form_command_line(const struct form *form) {
    struct capture_options options;
    capture_options_copy(&options, form->picker->options);
    capture_options_finish(&options, NULL);
    char *words = capture_options_to_text(&options), *line = memory_format("stacktop %s", words);
    free(words);
    capture_options_free(&options);
    return line;
}

/* Blank text gives the option its default again. */
static bool apply_text(const struct option_row *option, struct capture_options *options,
                       const char *text, struct error *error) {
    if (text[strspn(text, " ")])
        return option->apply(option, options, text, error);
    capture_field_clear(option, options);
    return true;
}

bool form_check_value(const struct form *form, struct error *error) {
    struct capture_options trial = {0};
    bool is_valid = apply_text(form_selected(form)->option, &trial, form->value.text, error);
    capture_options_free(&trial);
    return is_valid;
}

/* A CPU or heap setting means nothing without its capture. gprof is one of its own, and each system
 * source can be on alone. */
static void turn_section_on(struct form *form) {
    const struct form_row *row = form_selected(form);
    struct capture_options *options = form->picker->options;
    if (!capture_field_is_given(row->option, options))
        return;
    if (row->section == SECTION_CPU)
        options->cpu = !options->gprof;
    options->heap |= row->section == SECTION_HEAP;
}

static void toggle_section(struct form *form, const struct form_row *row) {
    struct capture_options *options = form->picker->options;
    bool was_on =
        row->option ? capture_field_is_given(row->option, options) : form->is_open[row->section];
    form->is_open[row->section] = !was_on;
    if (!row->option)
        return;
    capture_field_each (option)
        if (was_on && capture_field_of(option)->section == row->section)
            capture_field_clear(option, options);
    if (!was_on)
        row->option->apply(row->option, options, NULL, NULL);
}

/* One of the sources that the system switch turns on is turned off by naming it in --without. */
static void toggle_within_system(struct capture_options *options, const struct option_row *source,
                                 bool is_wanted) {
    vector_text names = {0};
    capture_list_split(options->without, &names);
    struct buffer list = {0};
    buffer_append_text(&list, is_wanted ? "" : source->name);
    vector_each (name, &names)
        if (capture_field_find(*name) != source)
            buffer_format(&list, "%s%s", list.size ? "," : "", *name);
    apply_text(capture_field_find("without"), options, buffer_text(&list), NULL);
    capture_field_clear(source, options);
    buffer_free(&list);
    vector_free_texts(&names);
}

static void toggle(struct form *form, const struct option_row *option) {
    struct capture_options *options = form->picker->options;
    enum capture_source source = capture_source_find(option->name);
    if (source < SOURCE_COUNT &&
        capture_options_source(&(struct capture_options){.system = options->system}, source))
        toggle_within_system(options, option, !capture_options_source(options, source));
    else if (capture_field_is_given(option, options))
        capture_field_clear(option, options);
    else
        option->apply(option, options, NULL, NULL);
}

static void choose_next(struct form *form, const struct option_row *option) {
    const char *const *choices = capture_field_of(option)->choices, *const *choice = choices;
    char *current = capture_field_text(option, form->picker->options);
    while (current && strcmp(*choice, current) != 0)
        choice++;
    option->apply(option, form->picker->options, choice[1] ? choice[1] : choices[0], NULL);
    free(current);
}

static void begin_editing(struct form *form, bool keeps_value) {
    char *text = capture_field_text(form_selected(form)->option, form->picker->options);
    input_set(&form->value, keeps_value && text ? text : "");
    form->is_editing = true;
    free(text);
}

static void change(void *self, int which) {
    struct form *form = self;
    const struct form_row *row = form_selected(form);
    if (!form_row_is_available(form, row, NULL))
        return;
    if (row->is_heading) {
        toggle_section(form, row);
        return;
    }
    enum capture_field_kind kind = capture_field_of(row->option)->kind;
    if (kind == FIELD_SWITCH)
        toggle(form, row->option);
    else if (kind == FIELD_CHOICE)
        choose_next(form, row->option);
    else
        begin_editing(form, true);
    turn_section_on(form);
}

/* A bad value stays in its field, where the help says what is wrong with it. */
static void accept_value(void *self, int which) {
    struct form *form = self;
    if (!apply_text(form_selected(form)->option, form->picker->options, form->value.text, NULL))
        return;
    form->is_editing = false;
    turn_section_on(form);
}

static void drop_value(void *self, int which) {
    ((struct form *)self)->is_editing = false;
}

static void reset(void *self, int which) {
    struct form *form = self;
    capture_field_clear(form_selected(form)->option, form->picker->options);
}

static void fold(void *self, int which) {
    struct form *form = self;
    enum capture_section section = form_selected(form)->section;
    if (section == SECTION_GENERAL)
        return;
    form->is_open[section] = which % 2;
    while (!form->is_open[section] && !form_selected(form)->is_heading)
        form->list.cursor--;
}

static bool takes_number(const struct form *form) {
    const struct form_row *row = form_selected(form);
    enum capture_field_kind kind = row->option ? capture_field_of(row->option)->kind : FIELD_SWITCH;
    return (kind == FIELD_COUNT || kind == FIELD_BYTES || kind == FIELD_DURATION) &&
           form_row_is_available(form, row, NULL);
}

static void jump_to_section(struct form *form, size_t step) {
    do
        form->list.cursor = (form->list.cursor + step) % form->rows.count;
    while (form->list.cursor && !form_selected(form)->is_heading);
}

static void handle_form(void *self, struct event event) {
    struct form *form = self;
    if (!form->is_editing && event.key >= '0' && event.key <= '9' && takes_number(form))
        begin_editing(form, false);
    if (form->is_editing && event.kind == EVENT_KEY && input_press(&form->value, event.key))
        return;
    if (form->is_editing)
        accept_value(form, 0);
    if (form->is_editing)
        return;
    size_t before = form->list.cursor;
    if (event.key == PRESS_TAB || event.key == PRESS_BACK_TAB)
        jump_to_section(form, event.key == PRESS_TAB ? 1 : form->rows.count - 1);
    else if (event.kind != EVENT_CLICK)
        list_move(&form->list, keys_movement(event.key));
    else if (list_click(&form->list, event.x, event.y) && form->list.cursor == before)
        change(form, 0);
}

static void start(void *self, int which) {
    struct picker *picker = ((struct form *)self)->picker;
    struct error error;
    if (!capture_options_finish(picker->options, &error) ||
        !capture_options_check_platform(picker->options, &picker->platform, &error)) {
        picker_say(picker, ROLE_ERROR, "%s", error.message);
        return;
    }
    habits_note_capture(&picker->habits, picker->options, device_id_is_adb(picker->device_id),
                        picker->target_name);
    picker_finish(picker, PICKER_START_CAPTURE);
}

static bool accept_spec_path(void *self, const char *typed, struct error *error) {
    struct form *form = self;
    if (!*typed || strcmp(typed, "-") == 0)
        return error_set(error, "Type a name for the file.");
    char *path = words_expand_home(typed);
    bool is_warned = form->warned_path && strcmp(form->warned_path, path) == 0;
    free(form->warned_path);
    form->warned_path = path;
    if (!is_warned && access(path, F_OK) == 0)
        return error_set(error, "%s exists. Press Enter again to replace it.", path);
    if (!spec_save(form->picker->options, path, error))
        return false;
    picker_say(form->picker, ROLE_GOOD, "Saved. Use it with --spec %s", path);
    return true;
}

static void save_spec(void *self, int which) {
    static const struct picker_question question = {"Save the spec as", accept_spec_path};
    struct form *form = self;
    picker_set_text(&form->warned_path, NULL);
    picker_ask(form->picker, &question, "stacktop-spec.json");
}

static void copy_command(void *self, int which) {
    struct form *form = self;
    char *command = form_command_line(form);
    terminal_copy(form->picker->terminal, command);
    picker_say(form->picker, ROLE_GOOD, "Copied the command line.");
    free(command);
}

static void go_back(void *self, int which) {
    picker_go(((struct form *)self)->picker, &process_step);
}

static void quit(void *self, int which) {
    picker_finish(((struct form *)self)->picker, PICKER_QUIT);
}

static bool is_editing(const void *self) {
    return ((const struct form *)self)->is_editing;
}

static bool is_browsing(const void *self) {
    return !is_editing(self);
}

static bool can_reset(const void *self) {
    const struct form *form = self;
    const struct form_row *row = form_selected(form);
    return !form->is_editing && !row->is_heading &&
           capture_field_is_given(row->option, form->picker->options);
}

static const struct action actions[] = {
    {"Enter", "keep the value", "keep", accept_value, is_editing},
    {"Esc", "leave the value as it was", "cancel", drop_value, is_editing},
    {"Enter", "start the capture", "start", start, is_browsing},
    {"Space", "switch, choose or edit", "change", change, is_browsing},
    {"Delete Backspace", "back to the default", NULL, reset, can_reset},
    {"Left Right h l", "close or open the section", NULL, fold, is_browsing},
    {"s", "save the options as a spec", "save spec", save_spec, is_browsing},
    {"y", "copy the command line", "copy", copy_command, is_browsing},
    {"Esc", "back to the processes", "back", go_back, is_browsing},
    {"q", "quit", "quit", quit, is_browsing},
};

static const struct action_table keys = {"Options", actions, COUNT_OF(actions)};

const struct step form_step = {"Choose the options", &keys,     open_form,  close_form,
                               update_form,          form_draw, handle_form};
