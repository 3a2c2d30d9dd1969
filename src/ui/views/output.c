/* What a launched program has printed. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "ui/dialog.h"
#include "ui/search.h"

enum {
    TAIL_BYTES = 1 << 20,
    TAB_WIDTH = 8,
};

struct output {
    struct browser *browser;
    int64_t read_bytes;
    struct buffer text; /* the lines, each with a NUL */
    vector_u32 starts;
    struct list list;
};

/* The length of a colour or cursor sequence, which would otherwise show as litter. */
static size_t sequence_length(const char *text) {
    if (text[0] != '\033' || text[1] != '[')
        return 0;
    size_t length = 2 + strspn(text + 2, "0123456789;:?");
    return length + (text[length] >= '@');
}

static void split(struct output *output, const char *raw, size_t size) {
    output->text.size = output->starts.count = 0;
    size_t start = 0;
    for (const char *next = raw; next < raw + size; next++) {
        size_t skipped = sequence_length(next);
        if (skipped)
            next += skipped - 1;
        else if (*next == '\t')
            buffer_format(&output->text, "%*s",
                          (int)(TAB_WIDTH - (output->text.size - start) % TAB_WIDTH), "");
        else if (*next == '\r')
            output->text.size = next[1] && next[1] != '\n' ? start : output->text.size;
        else if (*next != '\n')
            buffer_append_byte(&output->text, *next ? (uint8_t)*next : '?');
        if (*next == '\n' || next + 1 == raw + size) {
            buffer_append_byte(&output->text, 0);
            vector_push(&output->starts, (uint32_t)start);
            start = output->text.size;
        }
    }
}

static void read_tail(struct output *output) {
    struct browser *browser = output->browser;
    int64_t size = browser->recording.output_bytes;
    if (size == output->read_bytes || (browser->is_frozen && output->read_bytes))
        return;
    output->read_bytes = size;
    char *path = capture_output_path(browser->source->path),
         *raw = memory_zeroed(TAIL_BYTES + 1, 1);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length =
        fd < 0 ? -1 : file_read_at(fd, raw, TAIL_BYTES, (uint64_t)MAX(size - TAIL_BYTES, 0));
    bool was_at_end = output->list.cursor + 1 >= output->starts.count;
    split(output, raw, (size_t)MAX(length, 0));
    if (was_at_end)
        output->list.cursor = output->starts.count;
    if (fd >= 0)
        close(fd);
    free(path);
    free(raw);
}

static const char *line_at(const struct output *output, size_t row) {
    return (const char *)output->text.bytes + output->starts.items[row];
}

static bool matches(void *state, size_t row) {
    const struct output *output = state;
    return search_has_text(output->browser, line_at(output, row));
}

static void draw(void *state, struct canvas *canvas, struct box box) {
    struct output *output = state;
    read_tail(output);
    char *path = capture_output_path(output->browser->source->path);
    char *title = memory_format("%s%s", output->read_bytes > TAIL_BYTES ? "The end of " : "", path);
    canvas_rule(canvas, box_take_top(&box, 1), title);
    free(title);
    free(path);
    list_place(&output->list, box, output->starts.count);
    for (size_t row = output->list.top; row < list_end(&output->list); row++) {
        struct box line = list_draw_row(&output->list, canvas, row);
        canvas_put(canvas, &line,
                   style_on(matches(output, row) ? ROLE_MATCH : ROLE_TEXT,
                            list_ground(&output->list, row)),
                   line_at(output, row));
    }
}

static void move(void *state, enum movement movement) {
    list_move(&((struct output *)state)->list, movement);
}

static void click(void *state, int x, int y) {
    list_click(&((struct output *)state)->list, x, y);
}

static bool find(void *state, int direction) {
    return search_find_row(&((struct output *)state)->list, direction, matches, state);
}

static void show_line(void *state, int which) {
    struct output *output = state;
    if (output->list.count)
        page_open(output->browser, "Output", line_at(output, output->list.cursor));
}

static bool has_data(const struct browser *browser) {
    return browser->recording.output_bytes > 0;
}

static void close_view(void *state) {
    struct output *output = state;
    buffer_free(&output->text);
    vector_free(&output->starts);
}

static const struct action actions[] = {
    {"Enter", "the whole of a long line", "whole line", show_line},
};

const struct view output_view = {
    .name = "Output",
    .actions = {"Output", actions, COUNT_OF(actions)},
    .state_size = sizeof(struct output),
    .has_data = has_data,
    .draw = draw,
    .move = move,
    .click = click,
    .find = find,
    .close = close_view,
};
