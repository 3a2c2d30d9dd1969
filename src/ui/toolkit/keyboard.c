#include "ui/toolkit/keyboard.h"

#include <curses.h>

#include "ui/toolkit/keys.h"

/* Terminals often send these whatever their description says, as when TERM is set by hand. */
void keyboard_define_keys(void) {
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

static struct event read_mouse(void) {
    MEVENT mouse;
    if (getmouse(&mouse) != OK)
        return (struct event){EVENT_NONE};
    if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return (struct event){EVENT_WHEEL, mouse.bstate & BUTTON4_PRESSED ? PRESS_UP : PRESS_DOWN,
                              mouse.x, mouse.y};
    return (struct event){mouse.bstate & BUTTON1_PRESSED ? EVENT_CLICK : EVENT_NONE, 0, mouse.x,
                          mouse.y};
}

/* After an Esc. The rest of an unknown key's sequence would otherwise be obeyed as several keys. */
static bool skip_sequence(bool *is_status_report) {
    int next = getch();
    if (next != '[') {
        if (next != ERR)
            ungetch(next);
        return false;
    }
    do
        next = getch();
    while (next >= ' ' && next < '@');
    *is_status_report = next == 'n';
    return true;
}

bool keyboard_read(struct event *event, bool *is_status_report) {
    static const int translations[][2] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},       {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},   {KEY_HOME, PRESS_HOME},       {KEY_END, PRESS_END},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN}, {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_DC, PRESS_DELETE},     {KEY_ENTER, PRESS_ENTER},     {KEY_BACKSPACE, PRESS_BACKSPACE},
    };
    wint_t code;
    int kind = get_wch(&code);
    *event = (struct event){EVENT_NONE};
    if (kind == OK && code == PRESS_ESCAPE && skip_sequence(is_status_report))
        return true;
    if (kind == OK && code == PRESS_CONTROL('l'))
        clearok(curscr, true);
    else if (kind == OK)
        *event = (struct event){EVENT_KEY, code == '\r'   ? PRESS_ENTER
                                           : code == '\b' ? PRESS_BACKSPACE
                                                          : (int)code};
    else if (kind == KEY_CODE_YES && code == KEY_MOUSE)
        *event = read_mouse();
    for (size_t i = 0; kind == KEY_CODE_YES && i < COUNT_OF(translations); i++)
        if (translations[i][0] == (int)code)
            *event = (struct event){EVENT_KEY, translations[i][1]};
    return kind != ERR;
}
