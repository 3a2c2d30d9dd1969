/* The Logs view. */
#include "analysis/logs.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/search.h"
#include "ui/dialog.h"
#include "ui/search.h"
#include "ui/timeline/drawing.h"
#include "ui/timeline/timeline.h"
#include "ui/toolkit/list.h"

enum {
    PATTERN_BYTES = 256,
    DETAIL_ROWS = 3
};

enum {
    BY_TEXT,
    BY_TAG
};

enum column_name {
    TIME,
    PRIORITY,
    PROCESS,
    TAG,
    MESSAGE,
    COLUMN_COUNT,
};

struct logs_question {
    enum log_priority least_priority;
    char patterns[2][PATTERN_BYTES];
};

struct logs_state {
    struct browser *browser;
    struct request request;
    struct logs_question question;
    struct list list;
    int64_t cursor_ns;
};

static void *answer(struct session *session, const struct query *query, const void *details,
                    struct error *error) {
    const struct logs_question *question = details;
    const char *tag = question->patterns[BY_TAG], *text = question->patterns[BY_TEXT];
    struct log_filter filter = {question->least_priority, *tag ? tag : NULL, *text ? text : NULL};
    return logs_run(session_analysis(session), query, &filter, error);
}

static void release(void *logs) {
    logs_free(logs);
}

static const struct log_row *current(const struct logs_state *state) {
    const struct logs *logs = state->request.answer;
    return logs && state->list.cursor < logs->rows.count ? &logs->rows.items[state->list.cursor]
                                                         : NULL;
}

static bool matches(void *context, size_t index) {
    const struct logs_state *state = context;
    const struct logs *logs = state->request.answer;
    return logs && (search_has_text(state->browser, logs->rows.items[index].message) ||
                    search_has_text(state->browser, logs->rows.items[index].tag));
}

/* The cursor stays at its moment when a filter changes, and at the end while lines arrive. */
static void refresh(struct logs_state *state) {
    static const struct question question = {answer, release};
    bool follows = browser_is_live(state->browser) && state->list.cursor + 1 >= state->list.count;
    if (current(state))
        state->cursor_ns = current(state)->time_ns;
    if (!request_update(state->browser, &state->request, &question, &state->question,
                        sizeof state->question) ||
        !state->request.answer)
        return;
    const struct logs *logs = state->request.answer;
    if (follows)
        state->list.cursor = logs->rows.count;
    else if (state->list.cursor >= logs->rows.count ||
             logs->rows.items[state->list.cursor].time_ns != state->cursor_ns)
        state->list.cursor =
            state->list.count ? search_from(&logs->rows, time_ns, state->cursor_ns) : 0;
}

static void draw_details(const struct logs_state *state, struct canvas *canvas, struct box box) {
    canvas_fill(canvas, box, ROLE_BAR);
    box = box_inset(box, 1, 0);
    struct box line = box_take_top(&box, 1);
    const struct logs_question *question = &state->question;
    if (question->least_priority > LOG_VERBOSE)
        canvas_format(canvas, &line, ROLE_FILTER, " %s and above ",
                      logs_priority_name(question->least_priority));
    for (int kind = BY_TEXT; kind <= BY_TAG; kind++)
        if (*question->patterns[kind])
            canvas_format(canvas, &line, ROLE_FILTER, " %s %s ", kind == BY_TAG ? "tag" : "text",
                          question->patterns[kind]);
    const struct log_row *row = current(state);
    if (!row)
        return;
    canvas_format(canvas, &line, style_on(ROLE_FAINT, ROLE_BAR),
                  "%sline %zu of %zu   %s %" PRId64 ", thread %" PRId64 "   %s log",
                  line.x > box.x ? " " : "", state->list.cursor + 1, state->list.count,
                  *row->process_name ? row->process_name : "process", row->pid, row->tid,
                  row->buffer);
    canvas_paragraph(canvas, &box, style_on(ROLE_TEXT, ROLE_BAR), row->message);
}

static void draw(void *context, struct canvas *canvas, struct box box) {
    static const struct grid_column columns[COLUMN_COUNT] = {
        [TIME] = {"Time", 11, true},
        [PRIORITY] = {"", 1},
        [PROCESS] = {"Process", 22, .needs_width = 130},
        [TAG] = {"Tag", 18, .needs_width = 60},
        [MESSAGE] = {"Message"},
    };
    struct logs_state *state = context;
    refresh(state);
    if (!request_is_ready(&state->request, state->browser, box))
        return;
    const struct logs *logs = state->request.answer;
    struct box details = box_take_bottom(&box, DETAIL_ROWS);
    struct grid grid = grid_begin(canvas, &box, columns, COUNT_OF(columns));
    list_place(&state->list, box, logs->rows.count);
    for (size_t index = state->list.top; index < list_end(&state->list); index++) {
        const struct log_row *row = &logs->rows.items[index];
        struct box line = list_draw_row(&state->list, canvas, index);
        enum role ground = list_ground(&state->list, index);
        style look = style_on(timeline_priority_style(row->priority), ground),
              faint = style_on(ROLE_FAINT, ground);
        grid_put(&grid, canvas, line, TIME, faint,
                 timeline_time_text(row->time_ns, NS_PER_US).text);
        grid_put(&grid, canvas, line, PRIORITY, look,
                 (char[]){(char)toupper(*logs_priority_name(row->priority)), '\0'});
        grid_put(&grid, canvas, line, PROCESS, faint, row->process_name);
        grid_put(&grid, canvas, line, TAG, look, row->tag);
        grid_put(&grid, canvas, line, MESSAGE,
                 matches(state, index) ? style_on(ROLE_MATCH, ground) : look, row->message);
    }
    if (!logs->rows.count)
        canvas_notice(canvas, box, ROLE_FAINT, "No log line passes the filters.");
    draw_details(state, canvas, details);
}

static void move(void *state, enum movement movement) {
    list_move(&((struct logs_state *)state)->list, movement);
}

static void click(void *state, int x, int y) {
    list_click(&((struct logs_state *)state)->list, x, y);
}

static bool find(void *state, int direction) {
    return search_find_row(&((struct logs_state *)state)->list, direction, matches, state);
}

static bool has_line(const void *state) {
    return current(state) != NULL;
}

static void jump(void *context, int which) {
    struct logs_state *state = context;
    int64_t time_ns = current(state)->time_ns;
    timeline_show(state->browser,
                  (struct picture_match){true, {ROW_LOGS}, GROUP_SYSTEM, time_ns, time_ns});
}

static void change_priority(void *context, int which) {
    struct logs_question *question = &((struct logs_state *)context)->question;
    int priority = (int)MAX(question->least_priority, LOG_VERBOSE) + (which ? -1 : 1);
    question->least_priority = priority > LOG_VERBOSE ? MIN(priority, LOG_FATAL) : LOG_ANY;
}

static bool accept_filter(void *context, int label, const char *text, struct error *error) {
    struct pattern *pattern = pattern_compile(text, PATTERN_SMART_CASE, error);
    pattern_free(pattern);
    char *field = ((struct logs_state *)context)->question.patterns[label];
    if (pattern && strlen(text) >= PATTERN_BYTES)
        return error_set(error, "a log filter can be at most %d bytes long", PATTERN_BYTES - 1);
    if (pattern)
        snprintf(field, PATTERN_BYTES, "%s", text);
    return pattern != NULL;
}

static void ask_filter(void *context, int which) {
    static const struct prompt prompt = {{[BY_TEXT] = "Lines with", [BY_TAG] = "Tag"},
                                         .accept = accept_filter};
    struct logs_state *state = context;
    prompt_open(state->browser, &prompt, state, state->question.patterns[BY_TEXT]);
}

static void keep_tag(void *context, int which) {
    struct logs_state *state = context;
    char *literal = pattern_for_literal(current(state)->tag);
    accept_filter(state, BY_TAG, *state->question.patterns[BY_TAG] ? "" : literal, NULL);
    free(literal);
}

static void keep_process(void *context, int which) {
    struct logs_state *state = context;
    timeline_toggle_task(state->browser, current(state)->pid, -1);
}

static bool is_filtered(const void *context) {
    const struct logs_question *question = &((const struct logs_state *)context)->question;
    return question->least_priority || *question->patterns[BY_TEXT] || *question->patterns[BY_TAG];
}

static void clear_filters(void *state, int which) {
    ((struct logs_state *)state)->question = (struct logs_question){0};
}

static void list_options(void *context, vector_text *words) {
    const struct logs_question *question = &((struct logs_state *)context)->question;
    const char *const options[][2] = {
        {"--priority",
         question->least_priority ? logs_priority_name(question->least_priority) : ""},
        {"--tag", question->patterns[BY_TAG]},
        {"--grep", question->patterns[BY_TEXT]},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        for (int part = 0; part < 2 && *options[i][1]; part++)
            vector_push(words, memory_text(options[i][part]));
}

static bool has_data(const struct browser *browser) {
    return browser->summary->log_lines > 0;
}

static const struct action actions[] = {
    {"Enter", "show this moment in the timeline", "timeline", jump, has_line},
    {"+ -", "raise or lower the least priority", "priority", change_priority},
    {"\\", "keep the lines that match a pattern; Tab makes it one for tags", "filter", ask_filter},
    {"f", "keep only this line's tag, or all again", "tag", keep_tag, has_line},
    {"P", "keep only this line's process, or all again", "process", keep_process, has_line},
    {"Esc", "remove the log filters", NULL, clear_filters, is_filtered},
};

const struct view logs_view = {
    .name = "Logs",
    .report = "logs",
    .actions = {"Logs", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct logs_state),
    .has_data = has_data,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
    .list_options = list_options,
};
