/* The Timeline view: where the user is looking, and the keys that change it. */
#include "ui/timeline/timeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ui/dialog.h"
#include "ui/timeline/drawing.h"
#include "ui/toolkit/input.h"

struct search_question {
    int64_t time_ns;
    int32_t direction;
    uint32_t serial;
    char pattern[INPUT_LIMIT_BYTES];
};

struct timeline_state {
    struct browser *browser;
    struct request picture_request, search_request;
    struct picture_question question;
    struct search_question search;
    bool is_searching, has_cursor;
    int64_t match_ns, match_cursor_ns; /* the last match's start, and where that put the cursor */
    struct timeline_boxes boxes;
};

static void *answer_picture(struct session *session, const struct query *query, const void *details,
                            struct error *error) {
    return picture_run(session_analysis(session), query, details, error);
}

static void release_picture(void *picture) {
    picture_free(picture);
}

static void *answer_search(struct session *session, const struct query *query, const void *details,
                           struct error *error) {
    const struct search_question *search = details;
    struct picture_match match;
    if (!picture_find(session_analysis(session), query, search->pattern, search->time_ns,
                      search->direction, &match, error))
        return NULL;
    return memory_copy(&match, sizeof match);
}

/* NULL until there is one with rows. */
static const struct picture *picture_of(const struct timeline_state *state) {
    const struct picture *picture = state->picture_request.answer;
    return picture && picture->rows.count ? picture : NULL;
}

static int64_t whole_ns(const struct timeline_state *state) {
    return MIN(MAX(state->browser->summary->duration_ns, 0), INT64_MAX / 8) + 1;
}

/* Keys can come faster than pictures, so they work from the question and not from its answer. */
static struct time_span window_of(const struct timeline_state *state) {
    const struct picture_question *question = &state->question;
    int64_t span_ns = question->span_ns ? question->span_ns : whole_ns(state);
    int64_t start_ns = question->follows_end || !question->span_ns ? whole_ns(state) - span_ns
                                                                   : question->start_ns;
    return (struct time_span){start_ns, start_ns + span_ns};
}

static void set_window(struct timeline_state *state, int64_t start_ns, int64_t span_ns) {
    struct picture_question *question = &state->question;
    span_ns = MIN(MAX(span_ns, question->columns), whole_ns(state));
    question->start_ns = MIN(MAX(start_ns, 0), whole_ns(state) - span_ns);
    question->span_ns = span_ns == whole_ns(state) ? 0 : span_ns;
    question->follows_end = question->start_ns + span_ns == whole_ns(state);
    question->cursor_ns =
        MIN(MAX(question->cursor_ns, question->start_ns), question->start_ns + span_ns - 1);
}

static void set_fold(struct timeline_state *state, struct row_key key, bool is_folded) {
    struct picture_question *question = &state->question;
    uint32_t kept = 0;
    /* When the list is full, the oldest choice goes back to its default. */
    for (uint32_t i = question->fold_count == MOST_FOLDS; i < question->fold_count; i++)
        if (!row_keys_equal(question->folds[i].key, key))
            question->folds[kept++] = question->folds[i];
    question->folds[kept] = (struct fold){key, is_folded};
    question->fold_count = kept + 1;
}

static void go_to(struct timeline_state *state, struct picture_match place) {
    struct picture_question *question = &state->question;
    set_fold(state, (struct row_key){ROW_GROUP, place.group}, false);
    set_fold(
        state,
        (struct row_key){place.key.kind == ROW_FRAMES ? ROW_THREAD : place.key.kind, place.key.id},
        false);
    if (!row_keys_equal(question->cursor, place.key))
        question->cursor_line = MAX((uint32_t)question->lines / 3, place.key.depth + 2);
    question->cursor = place.key;
    state->has_cursor = true;
    /* Zooms in far enough to make it readable, and pans only when it is out of sight. */
    struct time_span window = window_of(state);
    int64_t span_ns = window.last_ns - window.first_ns,
            length_ns = MIN(MAX(place.end_ns - place.start_ns, 0), span_ns);
    int64_t start_ns = MIN(MAX(place.start_ns, 0), whole_ns(state));
    bool is_narrow = length_ns && length_ns < span_ns / 12;
    if (is_narrow)
        span_ns = length_ns * (place.key.kind == ROW_FRAMES ? 12 : 4);
    if (span_ns != window.last_ns - window.first_ns || start_ns < window.first_ns ||
        start_ns >= window.last_ns)
        set_window(state, start_ns - span_ns / 4, span_ns);
    question->cursor_ns = start_ns + MIN(length_ns / 2, 2 * span_ns / MAX(question->columns, 1));
    state->match_ns = start_ns;
    state->match_cursor_ns = question->cursor_ns;
}

void timeline_show(struct browser *browser, struct picture_match place) {
    browser_show(browser, &timeline_view);
    go_to(browser->states[browser->tab], place);
}

static void collect_search(struct timeline_state *state) {
    static const struct question question = {answer_search, free};
    struct request *request = &state->search_request;
    if (!state->is_searching ||
        !request_update(state->browser, request, &question, &state->search, sizeof state->search))
        return;
    state->is_searching = false;
    const struct picture_match *match = request->answer;
    if (match && match->exists)
        go_to(state, *match);
    else
        browser_say(state->browser, ROLE_WARNING, "%s",
                    match ? "No slice or sampled function matches." : request->error.message);
}

/* The cursor starts in the middle, so that the first zoom goes there. */
static void come_forward(void *context) {
    struct timeline_state *state = context;
    if (!state->question.columns && state->browser->summary)
        state->question.cursor_ns = whole_ns(state) / 2;
}

static void draw(void *context, struct canvas *canvas, struct box box) {
    static const struct question question = {answer_picture, release_picture};
    struct timeline_state *state = context;
    state->boxes = timeline_lay_out(box);
    state->question.columns = state->boxes.cells.width;
    state->question.lines = state->boxes.cells.height;
    if (!state->has_cursor)
        state->question.cursor = (struct row_key){ROW_NONE};

    collect_search(state);
    request_update(state->browser, &state->picture_request, &question, &state->question,
                   sizeof state->question);
    if (request_is_ready(&state->picture_request, state->browser, box))
        timeline_draw(state->browser, state->picture_request.answer, &state->boxes);
}

static size_t cursor_row(const struct timeline_state *state, const struct picture *picture) {
    for (size_t i = 0; i < picture->rows.count; i++)
        if (row_keys_equal(picture->rows.items[i].key, state->question.cursor))
            return i;
    return picture->cursor;
}

static void move_rows(struct timeline_state *state, const struct picture *picture, int64_t rows,
                      bool scrolls) {
    struct picture_question *question = &state->question;
    int64_t from = (int64_t)cursor_row(state, picture);
    int64_t to = MIN(MAX(from + rows, 0), (int64_t)picture->rows.count - 1);
    int64_t line =
        from == (int64_t)picture->cursor ? from - (int64_t)picture->top : question->cursor_line;
    question->cursor_line =
        (uint32_t)MIN(MAX(line + (scrolls ? 0 : to - from), 0), question->lines);
    question->cursor = picture->rows.items[to].key;
    state->has_cursor = true;
}

static void put_cursor(struct timeline_state *state, const struct picture *picture, int column) {
    state->question.cursor_ns =
        (picture_time(picture, column) + picture_time(picture, column + 1)) / 2;
}

static void pan(void *context, int which) {
    struct timeline_state *state = context;
    struct time_span window = window_of(state);
    int64_t span_ns = window.last_ns - window.first_ns, cursor_ns = state->question.cursor_ns;
    set_window(state, window.first_ns + (which ? span_ns : -span_ns) / 5, span_ns);
    state->question.cursor_ns = cursor_ns + window_of(state).first_ns - window.first_ns;
}

/* To the next thing on the row, or along a graph by one cell. At the edge the window moves. */
static void move_sideways(struct timeline_state *state, const struct picture *picture,
                          int direction) {
    const struct picture_cell *cells =
        picture->cells + (picture->cursor - picture->top) * (size_t)picture->columns;
    int from =
            MIN(MAX(picture_column(picture, state->question.cursor_ns), 0), picture->columns - 1),
        column = from;
    while (direction < 0 && column > 0 && cells[column].kind == CELL_CONTINUED)
        column--;
    do
        column += direction;
    while (column >= 0 && column < picture->columns &&
           (cells[column].kind == CELL_EMPTY || cells[column].kind == CELL_CONTINUED));
    if (column < 0 || column >= picture->columns)
        column = from + direction;
    if (column >= 0 && column < picture->columns)
        put_cursor(state, picture, column);
    else
        pan(state, direction > 0);
}

static void move(void *context, enum movement movement) {
    struct timeline_state *state = context;
    const struct picture *picture = picture_of(state);
    int64_t page = MAX(state->question.lines - 1, 1);
    const int64_t rows[MOVE_NONE + 1] = {
        [MOVE_UP] = -1,          [MOVE_DOWN] = 1,          [MOVE_PAGE_UP] = -page,
        [MOVE_PAGE_DOWN] = page, [MOVE_FIRST] = INT32_MIN, [MOVE_LAST] = INT32_MAX};
    if (picture && (movement == MOVE_LEFT || movement == MOVE_RIGHT))
        move_sideways(state, picture, movement == MOVE_LEFT ? -1 : 1);
    else if (picture)
        move_rows(state, picture, rows[movement],
                  movement == MOVE_PAGE_UP || movement == MOVE_PAGE_DOWN);
}

static void zoom(void *context, int which) {
    struct timeline_state *state = context;
    struct time_span window = window_of(state);
    bool follows = browser_is_live(state->browser) &&
                   (state->question.follows_end || !state->question.span_ns);
    int64_t pivot_ns = follows
                           ? window.last_ns
                           : MIN(MAX(state->question.cursor_ns, window.first_ns), window.last_ns);
    int64_t span_ns = window.last_ns - window.first_ns, before_ns = pivot_ns - window.first_ns;
    if (which % 2)
        set_window(state, pivot_ns - before_ns * 2, span_ns * 2);
    else if (span_ns > state->question.columns)
        set_window(state, pivot_ns - (follows ? span_ns : before_ns) / 2, span_ns / 2);
}

static bool is_zoomed(const void *context) {
    return ((const struct timeline_state *)context)->question.span_ns != 0;
}

static void show_whole(void *state, int which) {
    set_window(state, 0, whole_ns(state));
}

static void show_end(void *context, int which) {
    struct time_span window = window_of(context);
    ((struct timeline_state *)context)->question.cursor_ns = whole_ns(context);
    set_window(context, whole_ns(context), window.last_ns - window.first_ns);
}

static bool has_focus(const void *state) {
    return picture_of(state) && picture_of(state)->focus.exists;
}

/* Folds what the cursor's row is part of: its track when that has depth, else its group. */
static void fold(void *context, int which) {
    struct timeline_state *state = context;
    const struct picture *picture = picture_of(state);
    if (!picture)
        return;
    size_t index = cursor_row(state, picture), head = index;
    while (picture->rows.items[head].key.depth || picture->rows.items[head].key.kind == ROW_FRAMES)
        head--;
    if (!picture->rows.items[head].can_fold)
        while (picture->rows.items[head].key.kind != ROW_GROUP)
            head--;
    move_rows(state, picture, (int64_t)head - (int64_t)index, false);
    set_fold(state, picture->rows.items[head].key, !picture->rows.items[head].is_folded);
}

static void enter(void *context, int which) {
    struct timeline_state *state = context;
    const struct picture_focus *focus = has_focus(state) ? &picture_of(state)->focus : NULL;
    if (!focus) {
        fold(state, which);
    } else if (focus->end_ns > focus->start_ns) {
        int64_t length_ns = focus->end_ns - focus->start_ns;
        set_window(state, focus->start_ns - length_ns / 10, length_ns + length_ns / 5);
        state->question.cursor_ns = focus->start_ns + length_ns / 2;
    }
}

static void set_range_edge(void *context, int which) {
    struct timeline_state *state = context;
    const struct picture *picture = picture_of(state);
    if (!picture)
        return;
    const struct query *query = &state->browser->query;
    int column =
        MIN(MAX(picture_column(picture, state->question.cursor_ns), 0), picture->columns - 1);
    int64_t edge_ns = picture_time(picture, column + which),
            end_ns = query->has_end ? query->to_ns : INT64_MAX;
    if (which)
        browser_set_range(state->browser, query->from_ns < edge_ns ? query->from_ns : 0, edge_ns);
    else
        browser_set_range(state->browser, edge_ns, end_ns > edge_ns ? end_ns : INT64_MAX);
}

static void select_focus(void *context, int which) {
    struct timeline_state *state = context;
    const struct picture_focus *focus = &picture_of(state)->focus;
    /* A range holds what comes after its start, and this must hold the sample at its own. */
    browser_set_range(state->browser, MAX(focus->start_ns - (focus->function != 0), 0),
                      focus->end_ns - (focus->function != 0));
}

static void select_window(void *context, int which) {
    struct time_span window = window_of(context);
    browser_set_range(((struct timeline_state *)context)->browser, window.first_ns,
                      window.last_ns >= whole_ns(context) ? INT64_MAX : window.last_ns);
}

static bool has_task(const void *state) {
    return picture_of(state) &&
           (picture_of(state)->focus.tid > 0 || picture_of(state)->focus.pid > 0);
}

void timeline_toggle_task(struct browser *browser, int64_t pid, int64_t tid) {
    struct query *query = browser_edit_query(browser, NULL);
    vector_text *chosen = tid > 0 ? &query->threads : &query->processes;
    char *number = memory_format("%" PRId64, tid > 0 ? tid : pid);
    bool was_chosen = chosen->count == 1 && strcmp(chosen->items[0], number) == 0;
    vector_free_texts(&query->threads);
    vector_free_texts(&query->processes);
    if (was_chosen)
        free(number);
    else
        vector_push(chosen, number);
}

static void select_task(void *context, int which) {
    const struct picture_focus *focus = &picture_of(context)->focus;
    timeline_toggle_task(((struct timeline_state *)context)->browser, focus->pid, focus->tid);
}

static void show_details(void *context, int which) {
    struct timeline_state *state = context;
    const struct picture_focus *focus = &picture_of(state)->focus;
    struct buffer text = {0};
    buffer_format(
        &text, "%s\n\nfrom %s to %s%s\n", focus->title, timeline_time_text(focus->start_ns, 1).text,
        timeline_time_text(focus->end_ns, 1).text, focus->is_unfinished ? ", and unfinished" : "");
    for (const char *part = focus->detail, *end; *part; part = end + strspn(end, " ")) {
        end = strstr(part, PICTURE_DETAIL_GAP);
        end = end ? end : part + strlen(part);
        buffer_format(&text, "%.*s\n", (int)(end - part), part);
    }
    page_open(state->browser, "Details", buffer_text(&text));
    buffer_free(&text);
}

static void click(void *context, int x, int y) {
    struct timeline_state *state = context;
    const struct picture *picture = picture_of(state);
    struct box cells = state->boxes.cells;
    if (!picture)
        return;
    if (x >= cells.x && y < cells.y + cells.height)
        put_cursor(state, picture, MIN(x - cells.x, picture->columns - 1));
    int64_t row = (int64_t)picture->top + y - cells.y;
    if (y < cells.y || row >= (int64_t)picture->end)
        return;
    move_rows(state, picture, row - (int64_t)cursor_row(state, picture), false);
    if (x < cells.x && picture->rows.items[row].can_fold)
        fold(state, 0);
}

static bool find(void *context, int direction) {
    struct timeline_state *state = context;
    bool is_on_match = state->search.serial && state->question.cursor_ns == state->match_cursor_ns;
    state->search = (struct search_question){is_on_match ? state->match_ns
                                                         : state->question.cursor_ns - direction,
                                             direction, state->search.serial + 1};
    snprintf(state->search.pattern, sizeof state->search.pattern, "%s",
             state->browser->search.text);
    state->is_searching = true;
    return true;
}

static bool has_data(const struct browser *browser) {
    return browser->summary->has_timeline;
}

static const struct action actions[] = {
    {"w s + -", "zoom in or out, around the cursor", "zoom", zoom},
    {"a d", "pan to earlier or later", "pan", pan},
    {"Enter", "zoom to what is under the cursor, or fold the row", NULL, enter},
    {"Esc", "show the whole capture", "whole", show_whole, is_zoomed},
    {"e", "go to the end, and follow it while it is live", NULL, show_end},
    {"Space", "fold or open the track or the group", "fold", fold},
    {"[ ]", "start or end the range of the other views at the cursor", "range", set_range_edge},
    {".", "make what is under the cursor the range", NULL, select_focus, has_focus},
    {"V", "make the part on the screen the range", NULL, select_window},
    {"t", "keep only this thread or process in the other views, or all again", "thread",
     select_task, has_task},
    {"i", "show the details in full", NULL, show_details, has_focus},
};

const struct view timeline_view = {
    .name = "Timeline",
    .actions = {"Timeline", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct timeline_state),
    .has_data = has_data,
    .enter = come_forward,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
};
