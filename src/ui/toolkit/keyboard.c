#include "ui/toolkit/keyboard.h"

#include <curses.h>
#include <wchar.h>

#include "ui/toolkit/keys.h"

enum {
    ESCAPE_DELAY_MS = 25,
    MOST_MOUSE_EVENTS = 8, /* that curses keeps */
    OLD_MOUSE_REPORT_BYTES = 3,
    UNREADABLE_CHARACTER = 0xfffd,
};

#define WHEEL_EVENTS (BUTTON4_PRESSED | BUTTON5_PRESSED)

/* Terminals often send these whatever their description says, as when TERM is set by hand. */
static void define_common_keys(void) {
    static const struct {
        const char *sequence;
        int code;
    } common[] = {
        {"\033[A", KEY_UP},     {"\033[B", KEY_DOWN},   {"\033[C", KEY_RIGHT}, {"\033[D", KEY_LEFT},
        {"\033OA", KEY_UP},     {"\033OB", KEY_DOWN},   {"\033OC", KEY_RIGHT}, {"\033OD", KEY_LEFT},
        {"\033[H", KEY_HOME},   {"\033[F", KEY_END},    {"\033OH", KEY_HOME},  {"\033OF", KEY_END},
        {"\033[1~", KEY_HOME},  {"\033[4~", KEY_END},   {"\033[3~", KEY_DC},   {"\033[Z", KEY_BTAB},
        {"\033[5~", KEY_PPAGE}, {"\033[6~", KEY_NPAGE},
    };
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (!key_defined(common[i].sequence))
            define_key(common[i].sequence, common[i].code);
}

void keyboard_start(void) {
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    define_common_keys();
    nodelay(stdscr, true);
    typeahead(-1);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
}

/* After a report that is not in its mask, curses waits for another, even with no delay set. So the
 * mask has all that a terminal can send, and none of the clicks that curses would make of them. */
bool keyboard_start_mouse(void) {
    mmask_t mask = REPORT_MOUSE_POSITION;
    for (int button = 1; button <= 5; button++)
        mask |= NCURSES_MOUSE_MASK(button, NCURSES_BUTTON_PRESSED | NCURSES_BUTTON_RELEASED);
    mouseinterval(0);
    return mousemask(mask, NULL);
}

/* Reports that came together are announced once, and handed out the newest first. */
static struct event read_mouse(void) {
    MEVENT reports[MOST_MOUSE_EVENTS];
    int count = 0;
    while (count < MOST_MOUSE_EVENTS && getmouse(&reports[count]) == OK)
        count += (reports[count].bstate & (BUTTON1_PRESSED | WHEEL_EVENTS)) != 0;
    if (!count)
        return (struct event){EVENT_NONE};
    MEVENT first = reports[--count];
    while (count)
        ungetmouse(&reports[--count]);
    if (first.bstate & WHEEL_EVENTS)
        return (struct event){EVENT_WHEEL, first.bstate & BUTTON4_PRESSED ? PRESS_UP : PRESS_DOWN,
                              first.x, first.y};
    return (struct event){EVENT_CLICK, 0, first.x, first.y};
}

/* The next byte of something that has begun, and that a link may deliver in pieces. */
static int read_rest(void) {
    timeout(get_escdelay());
    int next = getch();
    nodelay(stdscr, true);
    return next;
}

/* After an Esc. The rest of an unknown key's sequence would otherwise be obeyed as several keys. */
static bool skip_sequence(bool *is_status_report) {
    int opener = getch();
    if (opener != '[' && opener != 'O') {
        if (opener != ERR)
            ungetch(opener);
        return false;
    }
    int next = read_rest();
    /* A terminal with only the old kind of mouse report sends that, whatever TERM promises. */
    if (opener == '[' && next == 'M')
        for (int i = 0; i < OLD_MOUSE_REPORT_BYTES; i++)
            read_rest();
    while (next >= ' ' && next < '@')
        next = read_rest();
    *is_status_report = next == 'n';
    return true;
}

/* get_wch() would swallow every key that waits behind a byte that the locale does not have. */
static int read_character(int first) {
    mbstate_t state = {0};
    wchar_t character;
    size_t length = mbrtowc(&character, &(char){(char)first}, 1, &state);
    while (length == (size_t)-2) {
        int next = read_rest();
        length = next == ERR || next >= KEY_MIN
                     ? (size_t)-1
                     : mbrtowc(&character, &(char){(char)next}, 1, &state);
        if (length == (size_t)-1 && next != ERR)
            ungetch(next);
    }
    return length == (size_t)-1 ? UNREADABLE_CHARACTER : (int)character;
}

static struct event read_key(int code) {
    static const int translations[][2] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},       {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},   {KEY_HOME, PRESS_HOME},       {KEY_END, PRESS_END},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN}, {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_DC, PRESS_DELETE},     {KEY_ENTER, PRESS_ENTER},     {KEY_BACKSPACE, PRESS_BACKSPACE},
        {'\r', PRESS_ENTER},        {'\b', PRESS_BACKSPACE},
    };
    for (size_t i = 0; i < COUNT_OF(translations); i++)
        if (translations[i][0] == code)
            return (struct event){EVENT_KEY, translations[i][1]};
    return code < KEY_MIN ? (struct event){EVENT_KEY, read_character(code)}
                          : (struct event){EVENT_NONE};
}

bool keyboard_read(struct event *event, bool *is_status_report) {
    int code = getch();
    *event = (struct event){EVENT_NONE};
    if (code == ERR)
        return false;
    if (code == KEY_MOUSE)
        *event = read_mouse();
    else if (code == PRESS_CONTROL('l'))
        clearok(curscr, true);
    else if (code != PRESS_ESCAPE || !skip_sequence(is_status_report))
        *event = read_key(code);
    return true;
}
