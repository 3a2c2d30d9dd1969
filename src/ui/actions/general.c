#include "ui/actions/actions.h"
#include "ui/dialog.h"
#include "ui/recording.h"
#include "ui/search.h"
#include "ui/selection.h"

const struct action_table *const shared_actions[] = {
    &search_actions,  &recording_actions, &choosing_actions, &range_actions,
    &shaping_actions, &sharing_actions,   &general_actions,  NULL,
};

static void show_tab(struct browser *browser, size_t tab) {
    const struct view *view = tabs[tab].view;
    if (view->flags & VIEW_NEEDS_SUBJECT && browser_has_subject(browser))
        selection_set_function(browser, browser->subject.weights.function);
    if (browser_can_show(browser, tab) || !browser->summary)
        browser_show(browser, view);
    else if (tab != browser->tab)
        browser_say(browser, ROLE_WARNING, "There is nothing for the %s view here.", view->name);
}

static void choose_tab(void *target, int which) {
    show_tab(target, (size_t)which);
}

static void step_tab(void *target, int which) {
    struct browser *browser = target;
    for (size_t step = 1; step < TAB_COUNT; step++) {
        size_t tab = (browser->tab + (which ? TAB_COUNT - step : step)) % TAB_COUNT;
        if (tabs[tab].is_listed && browser_can_show(browser, tab)) {
            show_tab(browser, tab);
            return;
        }
    }
}

static void show_view(struct browser *browser, const struct view *view) {
    for (size_t tab = 0; tab < TAB_COUNT; tab++)
        if (tabs[tab].view == view)
            show_tab(browser, tab);
}

void actions_show_callers(void *state, int which) {
    show_view(*(struct browser **)state, &callers_view);
}

static void show_source(void *target, int which) {
    show_view(target, &source_view);
}

static void show_output(void *target, int which) {
    show_view(target, &output_view);
}

static void show_modules(void *target, int which) {
    show_view(target, &modules_view);
}

static void append_table(struct buffer *text, const struct action_table *table) {
    if (table->count)
        buffer_format(text, "%s%s\t\n", text->size ? "\n" : "", table->title);
    for (size_t i = 0; i < table->count; i++)
        buffer_format(text, "%s\t%s\n", actions_label(&table->rows[i]), table->rows[i].help);
}

static void show_help(void *target, int which) {
    struct browser *browser = target;
    struct buffer text = {0};
    append_table(&text, &tabs[browser->tab].view->actions);
    append_table(&text, &general_actions);
    append_table(&text, &movement_keys);
    for (const struct action_table *const *table = shared_actions; *table; table++)
        if (*table != &general_actions)
            append_table(&text, *table);
    page_open(browser, "Keys", buffer_text(&text));
    buffer_free(&text);
}

static void next_theme(void *target, int which) {
    struct browser *browser = target;
    struct error error;
    if (ui_next_theme(browser->ui, &error))
        browser_say(browser, ROLE_TEXT, "Theme: %s", browser->ui->theme_name);
    else
        browser_say(browser, ROLE_ERROR, "%s", error.message);
}

static void quit(void *target, int which) {
    browser_end(target, UI_QUIT);
}

static const struct action rows[] = {
    {"1 2 3 4 5 6 7 8 9", "the view with that number", NULL, choose_tab, .label = "1 to 9"},
    {"Tab S-Tab", "the next or previous view", NULL, step_tab},
    {"0", "the modules, and why any has no names", NULL, show_modules},
    {"S", "the source of the selected function", "source", show_source, browser_has_subject},
    {"O", "what the launched program has printed", NULL, show_output},
    {"T", "the next theme", "theme", next_theme},
    {"?", "this help", NULL, show_help},
    {"q", "quit; a capture that was started here is stopped and kept", NULL, quit},
};

const struct action_table general_actions = {"Everywhere", rows, COUNT_OF(rows)};
