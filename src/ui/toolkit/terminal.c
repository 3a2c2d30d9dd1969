#include "ui/toolkit/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <openssl/evp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "ui/toolkit/keyboard.h"
#include "ui/toolkit/signals.h"

enum {
    LEAST_COLUMNS = 40,
    LEAST_ROWS = 10,
    FASTEST_PACE_MS = 100,
    SLOWEST_PACE_MS = 5000,
    FIRST_ANSWER_MS = 300,
    MOST_WATCHED = 16,
};

struct terminal {
    SCREEN *screen;
    FILE *keyboard;
    int signal_fd;
    struct canvas *canvas;
    int pace_ms;
    int64_t probe_sent_ns; /* 0 when no answer is awaited */
    int64_t round_trip_ns; /* 0 until the terminal has answered once */
};

static FILE *open_keyboard(void) {
    return isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
}

static void close_keyboard(FILE *keyboard) {
    if (keyboard && keyboard != stdin)
        fclose(keyboard);
}

bool terminal_is_present(void) {
    FILE *keyboard = isatty(STDOUT_FILENO) ? open_keyboard() : NULL;
    bool is_present = keyboard;
    close_keyboard(keyboard);
    return is_present;
}

static const char *capability(const char *name) {
    const char *sequence = tigetstr(name);
    return sequence ? sequence : "";
}

/* The Linux console and hardware terminals have no block characters and no mouse of their own. */
static bool is_console(void) {
    const char *name = termname();
    return text_starts_with(name, "linux") ||
           (text_starts_with(name, "vt") && !text_starts_with(name, "vte"));
}

static bool has_unicode(void) {
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 && !is_console();
}

static void prepare_farewell(bool has_mouse) {
    static const char *const names[] = {"sgr0", "op", "cnorm", "rmkx", "rmcup"};
    struct buffer farewell = {0};
    buffer_append_text(&farewell, has_mouse ? "\033[?1006;1000l" : "");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *sequence = capability(names[i]), *padding = strstr(sequence, "$<");
        buffer_append(&farewell, sequence,
                      padding ? (size_t)(padding - sequence) : strlen(sequence));
    }
    signals_set_farewell(buffer_text(&farewell));
    buffer_free(&farewell);
}

/* Asked first, because newterm() leaks when it fails. */
static bool is_known(const char *name) {
    if (!name || !*name || setupterm(name, STDOUT_FILENO, &(int){0}) != OK)
        return false;
    del_curterm(cur_term);
    return true;
}

static bool refuse_type(const char *name, const char *fault, struct error *error) {
    static const char cure[] =
        "Try TERM=xterm-256color or TERM=vt100, or print text with 'stacktop report'.";
    if (!name || !*name)
        return error_set(error, "TERM is not set.\n%s", cure);
    return error_set(error, "TERM is '%s', which %s.\n%s", name, fault, cure);
}

static bool start_curses(struct terminal *terminal, struct error *error) {
    const char *name = getenv("TERM");
    terminal->screen = is_known(name) ? newterm(name, stdout, terminal->keyboard) : NULL;
    if (!terminal->screen)
        return refuse_type(name, "is not a terminal that this machine knows", error);
    return *capability("cup") || refuse_type(name, "cannot move the cursor", error);
}

/* Curses alone would believe LINES and COLUMNS, which may be those of another window. */
static void fit_window(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
}

struct terminal *terminal_open(const struct theme *theme, struct terminal_options options,
                               struct error *error) {
    struct terminal *terminal = memory_zeroed(1, sizeof *terminal);
    terminal->pace_ms = FASTEST_PACE_MS;
    terminal->keyboard = open_keyboard();
    terminal->signal_fd =
        signals_catch(terminal->keyboard ? fileno(terminal->keyboard) : -1, error);
    if (terminal->signal_fd < 0 || !start_curses(terminal, error)) {
        terminal_close(terminal);
        return NULL;
    }
    fit_window();
    keyboard_start();
    prepare_farewell(!options.ignores_mouse && !is_console() && keyboard_start_mouse());
    terminal->canvas = canvas_create(!options.is_ascii && has_unicode());
    canvas_use_theme(terminal->canvas, theme);
    return terminal;
}

static bool read_event(struct terminal *terminal, struct event *event) {
    bool is_status_report = false, has_read = keyboard_read(event, &is_status_report);
    if (is_status_report && terminal->probe_sent_ns) {
        terminal->round_trip_ns = clock_now_ns() - terminal->probe_sent_ns;
        terminal->probe_sent_ns = 0;
    }
    return has_read;
}

/* An answer that came after the end would land at the shell's prompt. */
static void leave_curses(struct terminal *terminal) {
    int64_t deadline_ns = terminal->probe_sent_ns +
                          (terminal->round_trip_ns ? SLOWEST_PACE_MS : FIRST_ANSWER_MS) * NS_PER_MS;
    struct pollfd keys = {fileno(terminal->keyboard), POLLIN};
    while (terminal->probe_sent_ns && clock_ms_until(deadline_ns) && !(keys.revents & ~POLLIN))
        if (!read_event(terminal, &(struct event){0}))
            poll(&keys, 1, clock_ms_until(deadline_ns));
    endwin();
}

void terminal_close(struct terminal *terminal) {
    if (terminal->canvas)
        canvas_free(terminal->canvas);
    if (terminal->screen) {
        leave_curses(terminal);
        delscreen(terminal->screen);
    }
    if (terminal->signal_fd >= 0)
        signals_release();
    close_keyboard(terminal->keyboard);
    free(terminal);
}

struct canvas *terminal_canvas(struct terminal *terminal) {
    return terminal->canvas;
}

bool terminal_begin(struct terminal *terminal, struct box *screen) {
    *screen = canvas_begin(terminal->canvas);
    if (screen->width >= LEAST_COLUMNS && screen->height >= LEAST_ROWS)
        return true;
    char *message = memory_format("Window too small: %dx%d. stacktop needs %dx%d.", screen->width,
                                  screen->height, LEAST_COLUMNS, LEAST_ROWS);
    canvas_paragraph(terminal->canvas, &(struct box){0, 0, screen->width, screen->height},
                     ROLE_WARNING, message);
    free(message);
    return false;
}

/* A link that cannot keep up makes the write wait. Leaving it idle for some times as long lets it
 * drain, so that the answer to a key does not queue behind old frames. */
void terminal_show(struct terminal *terminal) {
    int64_t start_ns = clock_now_ns();
    canvas_show(terminal->canvas);
    int64_t wanted_ms = MIN((clock_now_ns() - start_ns) * 4 / NS_PER_MS, SLOWEST_PACE_MS);
    terminal->pace_ms = MAX(MAX((int)wanted_ms, terminal->pace_ms * 7 / 8), FASTEST_PACE_MS);
}

int terminal_pace_ms(const struct terminal *terminal) {
    int64_t delay_ns = terminal->round_trip_ns;
    if (delay_ns && terminal->probe_sent_ns)
        delay_ns = MAX(delay_ns, clock_now_ns() - terminal->probe_sent_ns);
    return MAX(terminal->pace_ms, (int)MIN(delay_ns * 2 / NS_PER_MS, SLOWEST_PACE_MS));
}

void terminal_probe(struct terminal *terminal) {
    static const char status_request[] = "\033[5n";
    if (terminal->probe_sent_ns)
        return;
    terminal->probe_sent_ns = clock_now_ns();
    file_write_all(STDOUT_FILENO, status_request, strlen(status_request));
}

static struct event answer_signal(struct terminal *terminal) {
    uint8_t number = 0;
    if (read(terminal->signal_fd, &number, 1) != 1)
        return (struct event){EVENT_NONE};
    if (number == SIGTSTP) {
        leave_curses(terminal);
        signals_suspend();
        refresh();
    } else if (number == SIGCONT) {
        reset_prog_mode();
    } else if (number != SIGWINCH) {
        return (struct event){EVENT_QUIT};
    }
    fit_window();
    clearok(curscr, true);
    return (struct event){EVENT_NONE};
}

struct event terminal_wait(struct terminal *terminal, const int *fds, size_t fd_count,
                           int timeout_ms) {
    struct event event;
    if (read_event(terminal, &event))
        return event;
    struct pollfd watched[2 + MOST_WATCHED] = {{fileno(terminal->keyboard), POLLIN},
                                               {terminal->signal_fd, POLLIN}};
    fd_count = MIN(fd_count, MOST_WATCHED);
    for (size_t i = 0; i < fd_count; i++)
        watched[2 + i] = (struct pollfd){fds[i], POLLIN};
    bool is_interrupted = poll(watched, 2 + fd_count, timeout_ms) < 0 && errno == EINTR;
    if (is_interrupted || watched[1].revents)
        return answer_signal(terminal);
    if (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        return (struct event){EVENT_QUIT};
    if (watched[0].revents)
        read_event(terminal, &event);
    return event;
}

void terminal_copy(struct terminal *terminal, const char *text) {
    size_t length = strlen(text);
    struct buffer sequence = {0};
    buffer_append_text(&sequence, "\033]52;c;");
    sequence.size += (size_t)EVP_EncodeBlock(buffer_reserve(&sequence, length / 3 * 4 + 8),
                                             (const uint8_t *)text, (int)length);
    buffer_append_byte(&sequence, '\a');
    file_write_all(STDOUT_FILENO, sequence.bytes, sequence.size);
    buffer_free(&sequence);
}
