/* The life of a browser: collect answers, draw, wait for a key. */
#include <poll.h>

#include "base/clock.h"
#include "ui/actions/actions.h"
#include "ui/chrome/chrome.h"
#include "ui/dialog.h"
#include "ui/recording.h"
#include "ui/search.h"
#include "ui/selection.h"

enum {
    WHEEL_STEPS = 3,
    /* From this height on, there is room for more than the necessary. */
    TALL_ROWS = 28,
};

static void *answer_summary(struct session *session, const struct query *query, const void *details,
                            struct error *error) {
    return summary_run(session_analysis(session), query);
}

static void release_summary(void *summary) {
    summary_free(summary);
}

static void take_tree(struct browser *browser) {
    struct request *request = &browser->tree_request;
    browser->survey = request->answer;
    browser->tree = browser->survey ? browser->survey->tree : NULL;
    selection_note_tree(browser, browser->tree_query_version != browser->query_version);
    browser->tree_query_version = browser->query_version;
    search_note_tree(browser);
    /* A difference opens on its greatest change, which may lie far below the first screenful. */
    if (browser->tree && tree_is_difference(browser->tree) && !browser->has_heard_user)
        selection_set_first_row(browser);
    for (size_t i = 0; browser->tree && i < browser->tree->functions.count; i++) {
        browser->has_modules |= *browser->tree->functions.items[i].module != '\0';
        browser->has_files |= *browser->tree->functions.items[i].file != '\0';
    }
    if (request->has_failed && browser->is_edit_on_trial && browser_undo(browser)) {
        browser_say(browser, ROLE_ERROR, "%s", request->error.message);
        request->has_failed = false;
    }
    browser->is_edit_on_trial = false;
}

/* Until the user chooses, the view in front is the first that has something to show. */
static void choose_tab(struct browser *browser) {
    size_t tab = 0;
    while (tab < TAB_COUNT && !browser_can_show(browser, tab))
        tab++;
    bool may_get_more = browser->status.phase != LOAD_DONE || !browser->summary ||
                        browser->summary_request.data_version < browser->status.version;
    if (tab == TAB_COUNT || (tabs[tab].view == &health_view && may_get_more))
        tab = 0;
    browser_show(browser, tabs[tab].view);
    browser->has_chosen_tab = false;
}

static void update(struct browser *browser) {
    static const struct question summary = {answer_summary, release_summary};
    requests_collect(browser);
    browser->status = loader_status(browser->loader);
    browser->requests.wake_ns = 0;
    recording_update(browser);
    while (request_update(browser, &browser->tree_request, &survey_question, NULL, 0))
        take_tree(browser);
    request_update(browser, &browser->summary_request, &summary, NULL, 0);
    browser->summary = browser->summary_request.answer;
    if (!browser->has_chosen_tab)
        choose_tab(browser);
}

static int graph_height(const struct view *view, int rows) {
    if (view->flags & VIEW_HAS_TALL_GRAPH)
        return MAX((rows - 3) / 4, 1);
    return rows >= TALL_ROWS ? 4 : 1;
}

static void draw(struct browser *browser) {
    struct box screen;
    browser->is_on_screen = terminal_begin(browser->ui->terminal, &screen);
    if (!browser->is_on_screen)
        return;
    const struct view *view = tabs[browser->tab].view;
    struct box footer = box_take_bottom(&screen, 1), body = screen;

    header_draw(browser, &body);
    browser->graph_box = (struct box){0};
    if (view->flags & VIEW_HAS_GRAPH)
        strip_draw(browser, &body, graph_height(view, screen.height + 1));
    filters_draw(browser, &body);
    struct box details = box_take_bottom(&body, view->flags & VIEW_HAS_SUBJECT ? 2 : 0);
    browser->subject.exists = false;
    if (request_is_ready(&browser->summary_request, browser, body))
        view->draw(browser_view_state(browser), browser->canvas, body);
    details_draw(browser, details);
    box_take_top(&screen, 1);
    if (browser->dialog)
        browser->dialog->draw(browser->dialog, browser->canvas, screen, footer);
    else
        footer_draw(browser, screen, footer);
}

static void move(struct browser *browser, enum movement movement) {
    const struct view *view = tabs[browser->tab].view;
    if (browser->summary && view->move && movement != MOVE_NONE)
        view->move(browser_view_state(browser), movement);
}

static void click(struct browser *browser, int x, int y) {
    for (size_t tab = 0; tab < TAB_COUNT; tab++) {
        if (box_contains(browser->tab_boxes[tab], x, y)) {
            browser_show(browser, tabs[tab].view);
            return;
        }
    }
    const struct view *view = tabs[browser->tab].view;
    if (box_contains(browser->graph_box, x, y))
        range_go_to(browser, strip_time_at(browser, x));
    else if (browser->summary && view->click)
        view->click(browser_view_state(browser), x, y);
}

static void press(struct browser *browser, int key) {
    if (browser->summary &&
        actions_run(&tabs[browser->tab].view->actions, browser_view_state(browser), key))
        return;
    for (const struct action_table *const *table = shared_actions; *table; table++)
        if (actions_run(*table, browser, key))
            return;
    move(browser, keys_movement(key));
}

static void handle(struct browser *browser, struct event event) {
    if (event.kind == EVENT_NONE)
        return;
    *browser->message = '\0';
    browser->has_heard_user = true;
    if (event.kind == EVENT_QUIT || (!browser->is_on_screen && event.key == 'q')) {
        /* Whatever a second one finds still running is given up. */
        browser->requests.has_task &= !browser->is_ending;
        browser_end(browser, UI_QUIT);
    } else if (!browser->is_on_screen) {
        return; /* nothing was laid out for a key to act on */
    } else if (browser->dialog) {
        browser->dialog->handle(browser->dialog, browser, event);
    } else if (event.kind == EVENT_KEY) {
        press(browser, event.key);
    } else if (event.kind == EVENT_CLICK) {
        click(browser, event.x, event.y);
    } else {
        for (int step = 0; step < WHEEL_STEPS && browser->is_on_screen; step++) {
            move(browser, keys_movement(event.key));
            draw(browser);
        }
    }
}

/* Keys are answered at once, and news at the pace that the terminal can take. */
static struct event await_event(struct browser *browser) {
    struct terminal *terminal = browser->ui->terminal;
    int64_t quiet_until_ns = clock_now_ns() + terminal_pace_ms(terminal) * NS_PER_MS;
    int timeout_ms = browser->requests.wake_ns ? clock_ms_until(browser->requests.wake_ns) : -1;
    if (browser->recording.is_running && (timeout_ms < 0 || timeout_ms > RECORDING_POLL_MS))
        timeout_ms = RECORDING_POLL_MS;
    int fd = loader_fd(browser->loader);
    struct event event = terminal_wait(terminal, &fd, 1, timeout_ms);
    if (event.kind == EVENT_NONE && !requests_are_busy(&browser->requests))
        event = terminal_wait(terminal, NULL, 0, clock_ms_until(quiet_until_ns));
    return event;
}

/* With nothing read there is nothing to browse, and the reason is better left on the terminal. */
static bool has_failed(const struct browser *browser, struct error *error) {
    const struct load_status *status = &browser->status;
    const struct request *tree = &browser->tree_request;
    if (status->phase == LOAD_FAILED) {
        *error = status->error;
        return !browser->recording.is_running && !browser_has_stacks(browser);
    }
    if (status->phase != LOAD_DONE)
        return false;
    if (browser->recording.has_failed && !status->done_bytes) {
        error_set(error, "%s",
                  browser->recording.note ? browser->recording.note : "the recorder failed");
        return true;
    }
    /* The command line asked for something that the whole file turns out not to have. */
    *error = tree->error;
    return tree->has_failed && tree->data_version >= status->version && !browser->query_version;
}

static enum ui_outcome run(struct browser *browser, struct error *error) {
    uint64_t shown_version = 0;
    while (!browser->is_ending || browser->requests.has_task) {
        int64_t start_ns = clock_now_ns(), *cost_ns = &browser->requests.frame_cost_ns;
        update(browser);
        if (has_failed(browser, error))
            return UI_FAILED;
        draw(browser);
        int64_t spent_ns = clock_now_ns() - start_ns;
        *cost_ns = MAX(spent_ns, *cost_ns * 7 / 8);
        int hold_ms = clock_ms_until(browser->requests.urgent_ns);
        if (hold_ms && requests_are_busy(&browser->requests)) {
            poll(&(struct pollfd){loader_fd(browser->loader), POLLIN}, 1, hold_ms);
            continue;
        }
        terminal_show(browser->ui->terminal);
        if (browser_is_live(browser) && shown_version != browser->tree_version)
            terminal_probe(browser->ui->terminal);
        shown_version = browser->tree_version;
        if (!browser->is_ending || browser->requests.has_task)
            handle(browser, await_event(browser));
    }
    return browser->outcome;
}

static void release(struct browser *browser) {
    dialog_open(browser, NULL);
    selection_free(browser);
    search_clear(browser);
    requests_free(&browser->requests);
    for (size_t tab = 0; tab < TAB_COUNT; tab++) {
        if (browser->states[tab] && tabs[tab].view->close)
            tabs[tab].view->close(browser->states[tab]);
        free(browser->states[tab]);
    }
    loader_stop(browser->loader);
    while (browser_undo(browser))
        continue;
    vector_free(&browser->history);
    query_free(&browser->query);
    free(browser->recording.note);
    vector_free_texts(&browser->added_symbol_paths);
}

enum ui_outcome ui_browse(struct ui *ui, const struct browsing *browsing, struct error *error) {
    struct browser browser = {
        .ui = ui,
        .canvas = terminal_canvas(ui->terminal),
        .source = browsing,
        .loader = loader_start(browsing->session),
        .query = query_copy(browsing->query),
    };
    browser.query.skip_allocator = true;
    enum ui_outcome outcome = run(&browser, error);
    release(&browser);
    return outcome;
}
