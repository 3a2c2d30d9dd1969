/* The second picker: running processes, installed apps, or a command to launch. */
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "base/words.h"
#include "ui/pickers/step.h"
#include "ui/pickers/targets.h"

enum {
    COLUMN_MARK,
    COLUMN_NAME,
    COLUMN_PID,
    COLUMN_CPU,
    COLUMN_MEMORY,
    COLUMN_NOTE,
    COLUMN_COUNT,
};

enum {
    WIDE_COLUMNS = 120
};

static const struct grid_column columns[COLUMN_COUNT] = {
    [COLUMN_MARK] = {"", 1},
    [COLUMN_NAME] = {"Process"},
    [COLUMN_PID] = {"PID", 7, true},
    [COLUMN_CPU] = {"CPU", 6, true},
    [COLUMN_MEMORY] = {"Memory", 9, true, 50},
    [COLUMN_NOTE] = {"", 19, .needs_width = 72},
};

static const size_t sorted_columns[ORDER_COUNT] = {[ORDER_CPU] = COLUMN_CPU,
                                                   [ORDER_MEMORY] = COLUMN_MEMORY,
                                                   [ORDER_NAME] = COLUMN_NAME,
                                                   [ORDER_PID] = COLUMN_PID};

struct processes {
    struct picker *picker;
    struct input filter;
    enum target_order order;
    targets rows;
    struct list list;
    struct grid_column columns[COLUMN_COUNT];
    struct grid grid;
    /* What the cursor follows. Without a name it stays on the first process. */
    char *selected_name;
    int32_t selected_pid; /* 0 for any */
};

static const struct news *news_of(const struct processes *processes) {
    return errand_news(processes->picker->visit);
}

static void *open_processes(struct picker *picker) {
    struct processes *processes = memory_zeroed(1, sizeof *processes);
    processes->picker = picker;
    processes->selected_pid = (int32_t)picker->options->pid;
    picker_set_text(&processes->selected_name,
                    picker->target_name ? picker->target_name : habits_target(&picker->habits));
    return processes;
}

static void close_processes(void *self) {
    struct processes *processes = self;
    vector_free(&processes->rows);
    free(processes->selected_name);
    free(processes);
}

static size_t find_selected(const struct processes *processes) {
    size_t first_real = 0, namesake = SIZE_MAX;
    for (size_t row = processes->rows.count; row-- > 0;) {
        const struct target *target = &processes->rows.items[row];
        if (target->kind >= TARGET_PROCESS)
            first_real = row;
        if (!processes->selected_name || strcmp(target->name, processes->selected_name) != 0)
            continue;
        if (target->process && target->process->pid == processes->selected_pid)
            return row;
        namesake = row;
    }
    return namesake == SIZE_MAX ? first_real : namesake;
}

static bool update_processes(void *self) {
    struct processes *processes = self;
    const struct news *news = news_of(processes);
    targets_list(&processes->rows, news, processes->filter.text, processes->order);
    processes->list.cursor = find_selected(processes);
    processes->list.count = processes->rows.count;
    return news->has_arrived && !news->is_waiting;
}

static const struct target *selected_target(const struct processes *processes) {
    return &processes->rows.items[processes->list.cursor];
}

static void draw_target(const struct processes *processes, struct canvas *canvas, size_t row) {
    static const enum role mark_roles[] = {[DEVICE_CAN_PROFILE] = ROLE_GOOD,
                                           [DEVICE_MAY_PROFILE] = ROLE_WARNING,
                                           [DEVICE_CANNOT_PROFILE] = ROLE_FAINT};
    /* The tick's ASCII form is an x, which would say the opposite here. */
    const char *tick = canvas_is_unicode(canvas) ? canvas_glyph(canvas, GLYPH_TICK) : "+";
    const char *marks[] = {
        [DEVICE_CAN_PROFILE] = tick, [DEVICE_MAY_PROFILE] = "?", [DEVICE_CANNOT_PROFILE] = ""};
    const struct target *target = &processes->rows.items[row];
    const struct device_process *process = target->process;
    const struct grid *grid = &processes->grid;
    struct box line = list_draw_row(&processes->list, canvas, row);
    enum role ground = list_ground(&processes->list, row);
    style faint = style_on(ROLE_FAINT, ground);
    style plain = target->verdict == DEVICE_CANNOT_PROFILE ? faint : style_on(ROLE_TEXT, ground);
    if (target->kind < TARGET_PROCESS) {
        grid_put(grid, canvas, line, COLUMN_NAME, style_on(ROLE_ACCENT, ground), target->name);
        return;
    }
    grid_put(grid, canvas, line, COLUMN_MARK, style_on(mark_roles[target->verdict], ground),
             marks[target->verdict]);
    grid_put(grid, canvas, line, COLUMN_NAME, plain, target->name);
    const char *arguments =
        process ? process->command + strcspn(process->command, " ") : "not running";
    grid_put(grid, canvas, line, COLUMN_NOTE, faint,
             target->reason ? target->reason : arguments + strspn(arguments, " "));
    if (!process)
        return;
    char pid[16];
    snprintf(pid, sizeof pid, "%d", process->pid);
    grid_put(grid, canvas, line, COLUMN_PID, faint, pid);
    grid_put(grid, canvas, line, COLUMN_CPU, process->cpu_permille ? plain : faint,
             units_format_share(process->cpu_permille, 1000).text);
    grid_put(grid, canvas, line, COLUMN_MEMORY, plain,
             units_format(process->resident_bytes, "bytes").text);
}

static void draw_details(const struct target *target, struct canvas *canvas, struct box line) {
    static const char *const explanations[] = {
        [TARGET_COMMAND] = "Starts a program on this device, and profiles it from its beginning.",
        [TARGET_ALL] = "Profiles the whole device.",
        [TARGET_APP] = "Not running: it will be started once the capture is ready."};
    canvas_fill(canvas, line, ROLE_BAR);
    line = box_inset(line, 1, 0);
    if (target->reason)
        canvas_format(canvas, &line, style_on(ROLE_WARNING, ROLE_BAR), "%s: %s",
                      target->verdict == DEVICE_MAY_PROFILE ? "May be profiled"
                                                            : "Cannot be profiled",
                      target->reason);
    else
        canvas_put(canvas, &line, ROLE_BAR,
                   target->process ? target->process->command : explanations[target->kind]);
}

static void draw_titles(struct processes *processes, struct canvas *canvas, struct box *body) {
    struct box titles = box_row(*body, 0);
    /* Names come first; only a wide screen gives the notes as much room. */
    memcpy(processes->columns, columns, sizeof columns);
    if (body->width >= WIDE_COLUMNS)
        processes->columns[COLUMN_NOTE].width = 0;
    processes->grid = grid_begin(canvas, body, processes->columns, COLUMN_COUNT);
    size_t sorted = sorted_columns[processes->order];
    const char *arrow =
        canvas_glyph(canvas, processes->order <= ORDER_MEMORY ? GLYPH_DOWN : GLYPH_UP);
    char title[32];
    snprintf(title, sizeof title, "%s %s", columns[sorted].title, arrow);
    grid_put(&processes->grid, canvas, titles, sorted, ROLE_ACCENT, title);
}

static void draw_processes(void *self, struct canvas *canvas, struct box body) {
    struct processes *processes = self;
    const struct news *news = news_of(processes);
    if (!news->has_arrived || news->problem) {
        const char *text = news->problem ? news->problem : "Reading the processes...";
        struct box room = box_centred(body, MIN(body.width - 2, 70), body.height);
        room = box_centred(room, room.width, canvas_paragraph_height(text, room.width));
        if (news->problem)
            canvas_paragraph(canvas, &room, news->is_waiting ? ROLE_WARNING : ROLE_ERROR, text);
        else
            canvas_notice(canvas, body, ROLE_FAINT, text);
        return;
    }
    struct box line = box_inset(box_take_top(&body, 1), 1, 0);
    canvas_put(canvas, &line, ROLE_FAINT,
               *processes->filter.text ? "Filter: " : "Type to filter: ");
    input_draw(&processes->filter, canvas, line, ROLE_STRONG);
    draw_details(selected_target(processes), canvas, box_take_bottom(&body, 1));
    draw_titles(processes, canvas, &body);
    struct list *list = &processes->list;
    list_place(list, body, processes->rows.count);
    for (size_t row = list->top; row < list_end(list); row++)
        draw_target(processes, canvas, row);
}

static void go_on(struct processes *processes, const struct target *target) {
    struct picker *picker = processes->picker;
    picker_set_text(&picker->target_name, target->name);
    picker_set_text(&picker->target_warning,
                    target->verdict == DEVICE_CANNOT_PROFILE ? target->reason : NULL);
    picker_go(picker, &form_step);
}

static void expand_homes(vector_text *words) {
    vector_each (word, words) {
        char *typed = *word;
        *word = words_expand_home(typed);
        free(typed);
    }
}

static bool accept_command(void *self, const char *text, struct error *error) {
    struct processes *processes = self;
    vector_text words = {0};
    bool is_valid = words_split(text, &words, error) &&
                    (words.count || error_set(error, "Type a program and its arguments."));
    if (is_valid) {
        if (!processes->picker->options->device)
            expand_homes(&words);
        vector_push(&words, NULL);
        capture_options_clear_target(processes->picker->options);
        capture_options_set_command(processes->picker->options, words.items);
        go_on(processes, &processes->rows.items[0]);
    }
    vector_free_texts(&words);
    return is_valid;
}

static void ask_command(void *self, int which) {
    static const struct picker_question question = {"Command", accept_command};
    struct processes *processes = self;
    const char *typed = processes->filter.text;
    picker_ask(processes->picker, &question,
               *typed ? typed : habits_command(&processes->picker->habits));
}

static void choose(void *self, int which) {
    struct processes *processes = self;
    const struct target *target = selected_target(processes);
    if (target->kind == TARGET_COMMAND) {
        ask_command(self, which);
        return;
    }
    target_apply(target, processes->picker->options);
    go_on(processes, target);
}

static void return_to_top(struct processes *processes) {
    picker_set_text(&processes->selected_name, NULL);
    processes->list.top = 0;
}

static void sort_next(void *self, int which) {
    struct processes *processes = self;
    processes->order = (processes->order + (which ? ORDER_COUNT - 1 : 1)) % ORDER_COUNT;
    return_to_top(processes);
}

static void click(struct processes *processes, int x, int y) {
    struct box titles = {.y = processes->list.box.y - 1, .height = 1};
    for (enum target_order order = 0; order < ORDER_COUNT; order++)
        if (box_contains(grid_cell(&processes->grid, titles, sorted_columns[order]), x, y))
            processes->order = order;
    list_click(&processes->list, x, y);
}

/* Letters belong to the filter, so only the keys that type nothing move the cursor. */
static void handle_processes(void *self, struct event event) {
    struct processes *processes = self;
    bool moves = event.key >= PRESS_UP && keys_movement(event.key) != MOVE_NONE &&
                 event.key != PRESS_LEFT && event.key != PRESS_RIGHT;
    if (event.kind == EVENT_CLICK) {
        click(processes, event.x, event.y);
    } else if (moves) {
        list_move(&processes->list, keys_movement(event.key));
    } else {
        if (input_press(&processes->filter, event.key))
            return_to_top(processes);
        return;
    }
    const struct target *target = selected_target(processes);
    picker_set_text(&processes->selected_name, target->name);
    processes->selected_pid = target->process ? target->process->pid : 0;
}

static void clear_filter(void *self, int which) {
    input_set(&((struct processes *)self)->filter, "");
}

static void go_back(void *self, int which) {
    picker_go(((struct processes *)self)->picker, &device_step);
}

static void retry(void *self, int which) {
    struct picker *picker = ((struct processes *)self)->picker;
    picker_visit(picker, picker->device_id);
}

static void quit(void *self, int which) {
    picker_finish(((struct processes *)self)->picker, PICKER_QUIT);
}

static bool has_list(const void *self) {
    return news_of(self)->has_arrived && !news_of(self)->problem;
}

static bool has_failed(const void *self) {
    return news_of(self)->problem && !news_of(self)->is_waiting;
}

static bool has_problem(const void *self) {
    return news_of(self)->problem;
}

static bool has_filter(const void *self) {
    return has_list(self) && *((const struct processes *)self)->filter.text;
}

static bool has_no_filter(const void *self) {
    return !has_filter(self);
}

static const struct action actions[] = {
    {"Enter", "go on to the options", "choose", choose, has_list},
    {"Enter", "connect again", "try again", retry, has_failed},
    {"Tab S-Tab", "sort by the next or the previous column", "sort", sort_next, has_list},
    {"^R", "launch a command", "launch a command", ask_command, has_list},
    {"Esc", "clear the filter", "clear", clear_filter, has_filter},
    {"Esc", "back to the devices", "back", go_back, has_no_filter},
    {"q", "quit", NULL, quit, has_problem},
    {"^C", "quit", "quit", quit},
};

static const struct action_table keys = {"Processes", actions, COUNT_OF(actions)};

const struct step process_step = {
    "Choose a process", &keys,          open_processes,  close_processes,
    update_processes,   draw_processes, handle_processes};
