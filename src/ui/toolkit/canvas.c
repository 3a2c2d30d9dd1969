#include "ui/toolkit/canvas.h"

#include <curses.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "base/pool.h"
#include "base/text.h"
#include "symbols/names.h"
#include "ui/toolkit/theme.h"

enum {
    LEAST_WIDTH_FOR_TWO_PARTS = 16
};

struct canvas {
    struct shades roles[ROLE_COUNT];
    enum colour_depth depth;
    bool is_unicode, has_caret, shows_caret;
    int caret_x, caret_y;
    int indexed_colours; /* that a direct-colour terminal takes by number; 0 for any other */
    bool has_default_colours;
    VECTOR(bool) second_halves; /* by cell: whether a wide character ends there */
    struct buffer scratch;
};

static const char *const glyphs[][2] = {
    [GLYPH_HORIZONTAL] = {"-", "─"},  [GLYPH_VERTICAL] = {"|", "│"},
    [GLYPH_TOP_LEFT] = {"+", "╭"},    [GLYPH_TOP_RIGHT] = {"+", "╮"},
    [GLYPH_BOTTOM_LEFT] = {"+", "╰"}, [GLYPH_BOTTOM_RIGHT] = {"+", "╯"},
    [GLYPH_OPEN] = {"-", "▾"},        [GLYPH_CLOSED] = {"+", "▸"},
    [GLYPH_BACK] = {"<", "‹"},        [GLYPH_NEXT] = {">", "›"},
    [GLYPH_DOT] = {"-", "·"},         [GLYPH_BULLET] = {"*", "●"},
    [GLYPH_TICK] = {"x", "✓"},        [GLYPH_UP] = {"^", "▲"},
    [GLYPH_DOWN] = {"v", "▼"},        [GLYPH_FULL] = {"#", "█"},
    [GLYPH_MEDIUM] = {"=", "▒"},      [GLYPH_LIGHT] = {".", "░"},
    [GLYPH_DIAMOND] = {"*", "◆"},
};

style style_for_name(enum role role, const char *name) {
    return style_shade(role, (uint8_t)pool_hash_bytes(name, strlen(name)));
}

static enum colour_depth find_depth(void) {
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR || COLORS < 8)
        return DEPTH_NONE;
    return COLORS >= 256 ? DEPTH_256 : DEPTH_8;
}

struct canvas *canvas_create(bool is_unicode) {
    struct canvas *canvas = memory_zeroed(1, sizeof *canvas);
    canvas->is_unicode = is_unicode;
    canvas->depth = find_depth();
    if (canvas->depth != DEPTH_NONE) {
        canvas->has_default_colours = use_default_colors() == OK;
        canvas->indexed_colours = COLORS > 256 ? MAX(tigetnum("CO"), 8) : 0;
    }
    curs_set(0);
    return canvas;
}

void canvas_use_theme(struct canvas *canvas, const struct theme *theme) {
    memcpy(canvas->roles, theme->roles[canvas->depth], sizeof canvas->roles);
}

void canvas_free(struct canvas *canvas) {
    buffer_free(&canvas->scratch);
    vector_free(&canvas->second_halves);
    free(canvas);
}

bool canvas_is_unicode(const struct canvas *canvas) {
    return canvas->is_unicode;
}

const char *canvas_glyph(const struct canvas *canvas, enum glyph glyph) {
    return glyphs[glyph][canvas->is_unicode];
}

static struct look lay_over(struct look below, struct look above) {
    return (struct look){
        above.foreground == COLOUR_UNSET ? below.foreground : above.foreground,
        above.background == COLOUR_UNSET ? below.background : above.background,
        below.attributes | above.attributes,
    };
}

static struct look resolve(const struct canvas *canvas, style wanted) {
    enum role role = wanted & 0xff, ground = wanted >> 16;
    const struct shades *shades = &canvas->roles[role];
    struct look own = shades->looks[(wanted >> 8 & 0xff) * shades->count / STYLE_SHADE_COUNT];
    struct look look = lay_over((struct look){COLOUR_DEFAULT, COLOUR_DEFAULT, 0},
                                canvas->roles[ROLE_TEXT].looks[0]);
    look = lay_over(look, canvas->roles[ground].looks[0]);
    /* No theme could make every colour legible on the selected row, so there the row's wins. */
    if (ground == ROLE_CURSOR && own.background == COLOUR_UNSET)
        own = (struct look){COLOUR_UNSET, COLOUR_UNSET, own.attributes & ~LOOK_DIM};
    return role == ROLE_TEXT ? look : lay_over(look, own);
}

/* A direct-colour terminal takes red, green and blue in place of all but its first few. */
static int terminal_colour(const struct canvas *canvas, int colour, int usual) {
    int indexed = canvas->indexed_colours;
    if (colour == COLOUR_DEFAULT)
        return canvas->has_default_colours ? colour : usual;
    return indexed && colour >= indexed ? MAX(theme_colour_rgb(colour), indexed) : colour;
}

static void use_look(const struct canvas *canvas, struct look look) {
    attr_t attributes = (look.attributes & LOOK_BOLD ? A_BOLD : 0) |
                        (look.attributes & LOOK_DIM ? A_DIM : 0) |
                        (look.attributes & LOOK_UNDERLINE ? A_UNDERLINE : 0) |
                        (look.attributes & LOOK_REVERSE ? A_REVERSE : 0);
    int pair = 0;
    if (canvas->depth != DEPTH_NONE &&
        (look.foreground != COLOUR_DEFAULT || look.background != COLOUR_DEFAULT))
        pair = alloc_pair(terminal_colour(canvas, look.foreground, COLOR_WHITE),
                          terminal_colour(canvas, look.background, COLOR_BLACK));
    pair = MAX(pair, 0);
    (wattr_set)(stdscr, attributes, 0, &pair);
}

/* Curses would keep the other half of a wide character that is drawn over, and then be wrong about
 * what the terminal shows. This erases the one that the left edge of a cell runs through. */
static void split_at(struct canvas *canvas, int x, int y) {
    bool *is_second_half = &canvas->second_halves.items[y * COLS + x];
    if (*is_second_half)
        mvaddstr(y, x - 1, "  ");
    *is_second_half = false;
}

/* `characters` are one that takes `cells`, then its combining marks, then a 0. One that the locale
 * lacks, or measures differently, would shift the rest of the row. */
static void put_cell(struct canvas *canvas, int x, int y, const wchar_t *characters, int cells) {
    if (x < 0 || x + cells > COLS || y < 0 || y >= LINES)
        return;
    split_at(canvas, x, y);
    split_at(canvas, x + cells, y);
    cchar_t cell;
    if (wcwidth(*characters) != cells || setcchar(&cell, characters, 0, 0, NULL) == ERR) {
        mvaddnstr(y, x, "??", cells);
        return;
    }
    mvadd_wch(y, x, &cell);
    canvas->second_halves.items[y * COLS + x + cells - 1] = cells > 1;
}

static void repeat(struct canvas *canvas, struct box box, struct look look, const char *text) {
    const wchar_t characters[] = {(wchar_t)text_next_printable(&text), 0};
    use_look(canvas, look);
    for (int y = box.y; y < box.y + box.height; y++)
        for (int x = box.x; x < box.x + box.width; x++)
            put_cell(canvas, x, y, characters, 1);
}

void canvas_repeat(struct canvas *canvas, struct box box, style look, const char *character) {
    repeat(canvas, box, resolve(canvas, look), character);
}

void canvas_fill(struct canvas *canvas, struct box box, style look) {
    canvas_repeat(canvas, box, look, " ");
}

/* Stops counting past `limit`, so that a name of megabytes costs no more than its cells. */
static int width_up_to(const char *text, int limit) {
    int width = 0;
    while (*text && width <= limit)
        width += text_character_width(text_next_printable(&text));
    return width;
}

/* Steps past a character and its combining marks, and returns its cells. Curses loses a mark that
 * is added to a wide character afterwards. */
static int next_cell(const char **text, wchar_t characters[CCHARW_MAX + 1]) {
    int count = 0;
    characters[count++] = (wchar_t)text_next_printable(text);
    for (const char *next = *text; *next; *text = next) {
        uint32_t mark = text_next_printable(&next);
        if (text_character_width(mark))
            break;
        if (count < CCHARW_MAX && wcwidth((wchar_t)mark) == 0)
            characters[count++] = (wchar_t)mark;
    }
    characters[count] = 0;
    return text_character_width((uint32_t)*characters);
}

void canvas_put(struct canvas *canvas, struct box *line, style look, const char *text) {
    if (line->width <= 0 || line->height <= 0)
        return;
    use_look(canvas, resolve(canvas, look));
    bool is_cut = line->width > 3 && width_up_to(text, line->width) > line->width;
    int ellipsis = !is_cut ? 0 : canvas->is_unicode ? 1 : 2;
    while (*text) {
        wchar_t characters[CCHARW_MAX + 1];
        int cells = next_cell(&text, characters);
        if (cells > line->width - ellipsis)
            break;
        if (cells)
            put_cell(canvas, box_take_left(line, cells).x, line->y, characters, cells);
    }
    for (int i = 0; i < ellipsis; i++)
        put_cell(canvas, box_take_left(line, 1).x, line->y, canvas->is_unicode ? L"…" : L".", 1);
}

void canvas_put_right(struct canvas *canvas, struct box *line, style look, const char *text) {
    struct box part = box_take_right(line, width_up_to(text, line->width));
    canvas_put(canvas, &part, look, text);
}

void canvas_format(struct canvas *canvas, struct box *line, style look, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    canvas_put(canvas, line, look, text);
}

static const char *shorten(struct canvas *canvas, const char *name, int width) {
    canvas->scratch.size = 0;
    names_append_shortened(&canvas->scratch, name, width);
    return buffer_text(&canvas->scratch);
}

/* It takes one cell, where the dots take two. */
static const char *shorten_with_ellipsis(struct canvas *canvas, const char *name, int width) {
    if (text_ends_with(shorten(canvas, name, width + 1), "..")) {
        canvas->scratch.size -= strlen("..");
        buffer_append_text(&canvas->scratch, "…");
    }
    return buffer_text(&canvas->scratch);
}

void canvas_put_ends(struct canvas *canvas, struct box *line, style look, const char *text) {
    int width = text_width(text), tail_width = line->width * 3 / 5;
    if (width > line->width && tail_width > 0) {
        struct box head = box_take_left(line, line->width - tail_width);
        canvas_put(canvas, &head, look, text);
        while (width > tail_width)
            width -= text_character_width(text_next_printable(&text));
    }
    canvas_put(canvas, line, look, text);
}

/* A name of one long word, such as a JNI function or a library and an offset, differs from its
 * neighbours at its end. Returns false for any other. */
static bool put_without_middle(struct canvas *canvas, struct box *line, style look,
                               const char *name) {
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    size_t length = strlen(name);
    bool is_offset = strstr(name, "+0x") && (size_t)text_width(name) == length;
    if (line->width < LEAST_WIDTH_FOR_TWO_PARTS || (!is_offset && strspn(name, word) < length))
        return false;
    canvas_put_ends(canvas, line, look, name);
    return true;
}

void canvas_put_name(struct canvas *canvas, struct box *line, style look, const char *name) {
    const char *shown = name;
    if (line->width > 0 && width_up_to(name, line->width) > line->width) {
        if (put_without_middle(canvas, line, look, name))
            return;
        shown = shorten(canvas, name, line->width);
        if (canvas->is_unicode && text_ends_with(shown, ".."))
            shown = shorten_with_ellipsis(canvas, name, line->width);
    }
    canvas_put(canvas, line, look, shown);
}

struct box canvas_block(struct canvas *canvas, struct box line, style look, const char *name) {
    struct look body = resolve(canvas, look), edge = body;
    /* Reverse video is the only way to draw in the terminal's own background colour. */
    if (canvas->is_unicode && !(body.attributes & LOOK_REVERSE) && body.background >= 0)
        edge = (struct look){body.background, resolve(canvas, ROLE_TEXT).background, LOOK_REVERSE};
    repeat(canvas, box_take_left(&line, 1), edge, canvas->is_unicode ? "▏" : "|");
    repeat(canvas, line, body, " ");
    if (line.width > 1)
        canvas_put_name(canvas, &line, look, name);
    return line;
}

size_t canvas_wrap(const char **text, int width) {
    const char *start = *text, *end = start, *space = NULL;
    for (int used = 0; *end && *end != '\n';) {
        const char *next = end;
        space = *end == ' ' ? end : space;
        used += text_character_width(text_next_printable(&next));
        if (used > width && end > start) {
            end = space ? space : end;
            break;
        }
        end = next;
    }
    *text = end + (*end == ' ' || *end == '\n');
    return (size_t)(end - start);
}

int canvas_paragraph_height(const char *text, int width) {
    int height = 0;
    for (; *text; height++)
        canvas_wrap(&text, width);
    return height;
}

void canvas_paragraph(struct canvas *canvas, struct box *box, style look, const char *text) {
    while (*text && box->height > 0) {
        const char *start = text;
        size_t length = canvas_wrap(&text, box->width);
        struct box line = box_take_top(box, 1);
        length = box->height ? length : strcspn(start, "\n");
        canvas_format(canvas, &line, look, "%.*s", (int)length, start);
    }
}

void canvas_notice(struct canvas *canvas, struct box box, style look, const char *text) {
    int width = MIN(MIN(text_width(text), box.width - 4), 72);
    struct box place = box_centred(box, width, canvas_paragraph_height(text, width));
    canvas_paragraph(canvas, &place, look, text);
}

void canvas_rule(struct canvas *canvas, struct box line, const char *title) {
    line = box_row(line, 0);
    canvas_repeat(canvas, line, ROLE_BORDER, canvas_glyph(canvas, GLYPH_HORIZONTAL));
    box_take_left(&line, 1);
    if (title && *title)
        canvas_format(canvas, &line, ROLE_HEADING, " %s ", title);
}

struct box canvas_frame(struct canvas *canvas, struct box box, const char *title) {
    struct box inside = box_inset(box, 2, 1);
    canvas_fill(canvas, box, ROLE_TEXT);
    struct box top = box_take_top(&box, 1), bottom = box_take_bottom(&box, 1);
    const struct {
        struct box place;
        enum glyph glyph;
    } parts[] = {
        {{top.x, top.y, 1, top.height}, GLYPH_TOP_LEFT},
        {{top.x + top.width - 1, top.y, 1, top.height}, GLYPH_TOP_RIGHT},
        {{box.x, box.y, 1, box.height}, GLYPH_VERTICAL},
        {{box.x + box.width - 1, box.y, 1, box.height}, GLYPH_VERTICAL},
        {{bottom.x, bottom.y, 1, bottom.height}, GLYPH_BOTTOM_LEFT},
        {{bottom.x + bottom.width - 1, bottom.y, 1, bottom.height}, GLYPH_BOTTOM_RIGHT},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        canvas_repeat(canvas, parts[i].place, ROLE_BORDER, canvas_glyph(canvas, parts[i].glyph));
    canvas_rule(canvas, box_inset(top, 1, 0), title);
    canvas_rule(canvas, box_inset(bottom, 1, 0), NULL);
    return inside;
}

void canvas_place_caret(struct canvas *canvas, int x, int y) {
    canvas->has_caret = true;
    canvas->caret_x = x;
    canvas->caret_y = y;
}

struct box canvas_begin(struct canvas *canvas) {
    struct box screen = {0, 0, COLS, LINES};
    canvas->has_caret = false;
    canvas->second_halves.count = 0;
    vector_extend(&canvas->second_halves, (size_t)COLS * (size_t)LINES + 1);
    canvas_fill(canvas, screen, ROLE_TEXT);
    return screen;
}

void canvas_show(struct canvas *canvas) {
    leaveok(stdscr, !canvas->has_caret);
    if (canvas->has_caret)
        move(canvas->caret_y, canvas->caret_x);
    refresh();
    if (canvas->shows_caret != canvas->has_caret)
        curs_set(canvas->has_caret);
    canvas->shows_caret = canvas->has_caret;
}
