/* The first picker: devices as they come and go, and captures to reopen. */
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "ui/pickers/history.h"
#include "ui/pickers/step.h"

/* How long an early Enter waits for the list before it means this machine. */
#define FIRST_LIST_NS (2 * NS_PER_SECOND)

struct device_row {
    const char *id, *model, *state, *problem;
    bool is_address;         /* typed in, not discovered */
    const struct news *news; /* NULL until it has been inspected */
};

struct devices {
    struct picker *picker;
    struct errand *watch, *fetch;
    VECTOR(struct errand *) inspections;
    vector_text addresses;
    int64_t opened_ns;

    VECTOR(struct device_row) rows;
    struct list list;
    char *selected_id; /* NULL until the user moves */
    struct history history;
    bool is_on_history;
};

enum {
    COLUMN_ID,
    COLUMN_MODEL,
    COLUMN_SYSTEM,
    COLUMN_BUILD,
    COLUMN_STATE,
};

static const struct grid_column columns[] = {
    [COLUMN_ID] = {"Device"},
    [COLUMN_MODEL] = {"Model", .needs_width = 50},
    [COLUMN_SYSTEM] = {"System", 12, .needs_width = 64},
    [COLUMN_BUILD] = {"Build", 9, .needs_width = 76},
    [COLUMN_STATE] = {"State", 14},
};

static void *open_devices(struct picker *picker) {
    picker_visit(picker, NULL);
    struct devices *devices = memory_zeroed(1, sizeof *devices);
    devices->picker = picker;
    devices->watch = errand_start(&picker->errands, ERRAND_WATCH, NULL, NULL);
    devices->opened_ns = clock_now_ns();
    devices->history.recent = recent_list();
    habits_addresses(&picker->habits, &devices->addresses);
    picker_set_text(&devices->selected_id, picker->device_id);
    return devices;
}

static void close_devices(void *self) {
    struct devices *devices = self;
    struct errands *errands = &devices->picker->errands;
    errand_dismiss(errands, devices->watch);
    errand_dismiss(errands, devices->fetch);
    vector_each (inspection, &devices->inspections)
        errand_dismiss(errands, *inspection);
    vector_free(&devices->inspections);
    vector_free_texts(&devices->addresses);
    vector_free(&devices->rows);
    history_free(&devices->history);
    free(devices->selected_id);
    free(devices);
}

static struct errand **find_inspection(const struct devices *devices, const char *id) {
    vector_each (inspection, &devices->inspections)
        if (strcmp(errand_device(*inspection), id) == 0)
            return inspection;
    return NULL;
}

static void forget_inspection(struct devices *devices, const char *id) {
    struct errand **inspection = find_inspection(devices, id);
    if (inspection) {
        errand_dismiss(&devices->picker->errands, *inspection);
        *inspection = devices->inspections.items[--devices->inspections.count];
    }
}

static void inspect(struct devices *devices, const char *id) {
    forget_inspection(devices, id);
    vector_push(&devices->inspections,
                errand_start(&devices->picker->errands, ERRAND_INSPECT, id, NULL));
}

static void add_row(struct devices *devices, struct device_row row) {
    struct errand **inspection = find_inspection(devices, row.id);
    if (inspection) {
        errand_collect(*inspection);
        row.news = errand_news(*inspection);
        history_add(&devices->history, row.id, &row.news->files);
        row.model = row.news->model ? row.news->model : row.model;
    }
    /* While an inspection holds a device on USB, the list calls that device busy. */
    if (row.news && (!row.problem || !row.news->has_arrived || row.news->is_waiting)) {
        row.problem = row.news->problem;
        row.state = !row.problem           ? (row.news->has_arrived ? "ready" : "connecting")
                    : row.news->is_waiting ? "unauthorized"
                                           : "no answer";
    }
    vector_push(&devices->rows, row);
}

/* Returns the number of rows when there is none with this id. */
static size_t find_row(const struct devices *devices, const char *id) {
    size_t row = 0;
    while (row < devices->rows.count && (!id || strcmp(devices->rows.items[row].id, id) != 0))
        row++;
    return row;
}

/* To inspect a device on direct USB is to claim it, so that waits until the user asks. */
static void build_rows(struct devices *devices) {
    const device_entries *entries = &errand_news(devices->watch)->entries;
    devices->rows.count = 0;
    history_begin(&devices->history);
    if (!entries->count)
        add_row(devices, (struct device_row){"local", "", "ready"});
    vector_each (entry, entries) {
        if (entry->problem && entry->kind != DEVICE_ADB_USB)
            forget_inspection(devices, entry->id);
        else if (entry->kind != DEVICE_ADB_USB && !find_inspection(devices, entry->id))
            inspect(devices, entry->id);
        add_row(devices,
                (struct device_row){entry->id, entry->model,
                                    entry->problem ? entry->state : "ready", entry->problem});
    }
    vector_each (id, &devices->addresses)
        add_row(devices, (struct device_row){*id, "", "not connected", .is_address = true});
    history_end(&devices->history);
    for (size_t i = devices->inspections.count; i-- > 0;) {
        const char *id = errand_device(devices->inspections.items[i]);
        if (find_row(devices, id) == devices->rows.count)
            forget_inspection(devices, id);
    }
}

/* The user's own choice, the one that adb would make, last time's, a phone that is ready, or this
 * machine. */
static size_t preferred_row(const struct devices *devices) {
    const char *wanted[] = {devices->selected_id, getenv("ANDROID_SERIAL"),
                            habits_device(&devices->picker->habits)};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (find_row(devices, wanted[i]) < devices->rows.count)
            return find_row(devices, wanted[i]);
    for (size_t row = 1; row < devices->rows.count; row++)
        if (!devices->rows.items[row].problem && !devices->rows.items[row].is_address)
            return row;
    return 0;
}

static void open_file(struct picker *picker, const char *path) {
    picker_set_text(&picker->path, path);
    picker_finish(picker, PICKER_OPEN_FILE);
}

static void stop_fetching(void *self, int which) {
    struct devices *devices = self;
    errand_dismiss(&devices->picker->errands, devices->fetch);
    devices->fetch = NULL;
}

static void follow_fetch(struct devices *devices) {
    const struct news *news = errand_news(devices->fetch);
    if (news->fetched_path) {
        recent_remember(news->fetched_path);
        open_file(devices->picker, news->fetched_path);
        return;
    }
    picker_say(devices->picker, news->is_waiting ? ROLE_WARNING : ROLE_ERROR, "%s", news->problem);
    if (!news->is_waiting)
        stop_fetching(devices, 0);
}

static bool update_devices(void *self) {
    struct devices *devices = self;
    errand_collect(devices->watch);
    if (devices->fetch && errand_collect(devices->fetch))
        follow_fetch(devices);
    build_rows(devices);
    devices->list.cursor = preferred_row(devices);
    list_place(&devices->list, devices->list.box, devices->rows.count);
    devices->is_on_history &= devices->history.items.count > 0;
    return errand_news(devices->watch)->has_arrived ||
           clock_now_ns() > devices->opened_ns + FIRST_LIST_NS;
}

static const struct device_row *selected_row(const struct devices *devices) {
    return &devices->rows.items[devices->list.cursor];
}

static void draw_rows(struct devices *devices, struct canvas *canvas, struct box box) {
    struct grid grid = grid_begin(canvas, &box, columns, COUNT_OF(columns));
    struct list *list = &devices->list;
    list_place(list, box, devices->rows.count);
    for (size_t index = list->top; index < list_end(list); index++) {
        const struct device_row *row = &devices->rows.items[index];
        struct box line = list_draw_row(list, canvas, index);
        enum role ground = list_ground(list, index);
        enum role state = row->problem                       ? ROLE_WARNING
                          : strcmp(row->state, "ready") == 0 ? ROLE_GOOD
                                                             : ROLE_FAINT;
        style plain = style_on(ROLE_TEXT, ground);
        grid_put(&grid, canvas, line, COLUMN_ID, style_on(ROLE_STRONG, ground), row->id);
        grid_put(&grid, canvas, line, COLUMN_MODEL, plain, row->model);
        if (row->news && row->news->model) {
            grid_put(&grid, canvas, line, COLUMN_SYSTEM, plain, row->news->system);
            grid_put(&grid, canvas, line, COLUMN_BUILD, plain, row->news->build_type);
        }
        grid_put(&grid, canvas, line, COLUMN_STATE, style_on(state, ground), row->state);
    }
}

static void draw_devices(void *self, struct canvas *canvas, struct box body) {
    struct devices *devices = self;
    const char *list_problem = errand_news(devices->watch)->problem;
    if (devices->fetch)
        picker_draw_note(canvas, &body, ROLE_ACCENT, "Fetching it from the phone...");
    else if (devices->is_on_history)
        picker_draw_note(canvas, &body, ROLE_FAINT, history_select(&devices->history)->path);
    else if (selected_row(devices)->problem || list_problem)
        picker_draw_note(canvas, &body, ROLE_WARNING,
                         list_problem ? list_problem : selected_row(devices)->problem);
    else if (devices->rows.count == 1)
        picker_draw_note(canvas, &body, ROLE_FAINT,
                         "A phone appears here once it is plugged in with USB debugging on.");
    devices->list.hides_cursor = devices->is_on_history;
    devices->history.list.hides_cursor = !devices->is_on_history;
    box_take_top(&body, 1);
    draw_rows(devices, canvas,
              box_take_top(&body, MIN((int)devices->rows.count + 1, body.height * 2 / 3)));
    box_take_top(&body, 1);
    history_draw(&devices->history, canvas, body);
}

static void visit(struct devices *devices, const char *id) {
    forget_inspection(devices, id);
    picker_visit(devices->picker, id);
    picker_go(devices->picker, &process_step);
}

static void choose(void *self, int which) {
    struct devices *devices = self;
    const struct history_item *item =
        devices->is_on_history ? history_select(&devices->history) : NULL;
    if (!item)
        visit(devices, selected_row(devices)->id);
    else if (item->device_id)
        devices->fetch =
            errand_start(&devices->picker->errands, ERRAND_FETCH, item->device_id, item->path);
    else
        open_file(devices->picker, item->path);
}

static void handle_devices(void *self, struct event event) {
    struct devices *devices = self;
    struct list *upper = &devices->list, *lower = &devices->history.list;
    enum movement movement = event.kind == EVENT_CLICK ? MOVE_NONE : keys_movement(event.key);
    bool is_leaving = devices->is_on_history
                          ? movement == MOVE_UP && lower->cursor == 0
                          : movement == MOVE_DOWN && upper->cursor + 1 == upper->count;
    if (event.kind == EVENT_CLICK && list_click(upper, event.x, event.y))
        devices->is_on_history = false;
    else if (event.kind == EVENT_CLICK && list_click(lower, event.x, event.y))
        devices->is_on_history = true;
    else if (is_leaving || event.key == PRESS_TAB || event.key == PRESS_BACK_TAB)
        devices->is_on_history = !devices->is_on_history && lower->count;
    else
        list_move(devices->is_on_history ? lower : upper, movement);
    picker_set_text(&devices->selected_id, selected_row(devices)->id);
    if (devices->is_on_history)
        history_select(&devices->history);
}

static bool accept_address(void *self, const char *text, struct error *error) {
    struct devices *devices = self;
    text += strspn(text, " ");
    size_t length = strcspn(text, " ");
    if ((!text_starts_with(text, "tcp:") && !text_starts_with(text, "ssh:")) ||
        length == strlen("ssh:") || text[length + strspn(text + length, " ")])
        return error_set(error, "Type tcp:HOST:PORT for a phone, or ssh:HOST for a Linux host.");
    char *id = memory_text_sized(text, length);
    habits_note_address(&devices->picker->habits, id, true);
    visit(devices, id);
    free(id);
    return true;
}

static void add_address(void *self, int which) {
    static const struct picker_question question = {"tcp:HOST:PORT or ssh:HOST", accept_address};
    picker_ask(((struct devices *)self)->picker, &question, "");
}

static void remove_address(void *self, int which) {
    struct devices *devices = self;
    habits_note_address(&devices->picker->habits, selected_row(devices)->id, false);
    vector_free_texts(&devices->addresses);
    habits_addresses(&devices->picker->habits, &devices->addresses);
}

static void find_traces(void *self, int which) {
    inspect(self, selected_row(self)->id);
}

static void quit(void *self, int which) {
    picker_finish(((struct devices *)self)->picker, PICKER_QUIT);
}

static bool is_fetching(const void *self) {
    return ((const struct devices *)self)->fetch;
}

static bool is_idle(const void *self) {
    return !is_fetching(self);
}

static bool is_on_phone(const void *self) {
    return !((const struct devices *)self)->is_on_history &&
           device_id_is_adb(selected_row(self)->id);
}

static bool is_on_address(const void *self) {
    return !((const struct devices *)self)->is_on_history && selected_row(self)->is_address;
}

static const struct action actions[] = {
    {"Enter", "list the device's processes, or open the capture", "choose", choose, is_idle},
    {"Esc", "stop fetching", "cancel", stop_fetching, is_fetching},
    {"a", "add a phone over TCP, or a host over ssh", "add tcp or ssh", add_address},
    {"f", "look for traces on the phone", "find traces", find_traces, is_on_phone},
    {"Delete", "take the address off the list", "forget", remove_address, is_on_address},
    {"q", "quit", "quit", quit},
};

static const struct action_table keys = {"Devices", actions, COUNT_OF(actions)};

const struct step device_step = {"Choose a device", &keys,        open_devices,  close_devices,
                                 update_devices,    draw_devices, handle_devices};
