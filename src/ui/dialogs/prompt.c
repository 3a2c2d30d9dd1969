#include <glob.h>
#include <string.h>

#include "base/words.h"
#include "ui/browser.h"
#include "ui/dialog.h"
#include "ui/toolkit/input.h"

struct prompting {
    struct dialog dialog;
    const struct prompt *prompt;
    void *target;
    int label;
    struct input input;
    struct error error; /* empty when there is none */
};

static void draw(struct dialog *dialog, struct canvas *canvas, struct box body, struct box footer) {
    struct prompting *prompting = (struct prompting *)dialog;
    const struct prompt *prompt = prompting->prompt;
    dialog_draw_message(canvas, body, ROLE_ERROR, prompting->error.message);
    canvas_format(canvas, &footer, ROLE_TAB_CURRENT, " %s ", prompt->labels[prompting->label]);
    box_take_left(&footer, 1);
    struct box hints = box_take_right(&footer, footer.width > 50 ? 14 : 0);
    if (prompt->labels[1] || prompt->is_path)
        keys_draw_hint(canvas, &hints, "Tab", prompt->is_path ? "complete" : "other kind");
    else
        keys_draw_hint(canvas, &hints, "Esc", "cancel");
    input_draw(&prompting->input, canvas, footer, ROLE_TEXT);
}

static void complete_path(struct input *input) {
    char *path = words_expand_home(input->text);
    struct buffer pattern = {0};
    for (const char *next = path; *next; next++)
        buffer_format(&pattern, "%s%c", strchr("*?[\\", *next) ? "\\" : "", *next);
    buffer_append_byte(&pattern, '*');
    glob_t found = {0};
    if (glob(buffer_text(&pattern), GLOB_MARK, NULL, &found) == 0) {
        char *first = found.gl_pathv[0];
        for (size_t i = 1; i < found.gl_pathc; i++) {
            size_t shared = 0;
            while (first[shared] && first[shared] == found.gl_pathv[i][shared])
                shared++;
            first[shared] = '\0';
        }
        input_set(input, first);
    }
    globfree(&found);
    buffer_free(&pattern);
    free(path);
}

static void accept(struct prompting *prompting, struct browser *browser) {
    const struct prompt *prompt = prompting->prompt;
    const char *typed = prompting->input.text;
    char *text = prompt->is_path ? words_expand_home(typed) : memory_text(typed);
    browser->dialog = NULL;
    if (prompt->accept(prompting->target, prompting->label, text, &prompting->error))
        free(prompting);
    else
        dialog_open(browser, &prompting->dialog);
    free(text);
}

static void handle(struct dialog *dialog, struct browser *browser, struct event event) {
    struct prompting *prompting = (struct prompting *)dialog;
    const struct prompt *prompt = prompting->prompt;
    if (event.kind != EVENT_KEY)
        return;
    *prompting->error.message = '\0';
    if (event.key == PRESS_ENTER) {
        accept(prompting, browser);
    } else if (event.key == PRESS_ESCAPE) {
        if (prompt->preview)
            prompt->preview(prompting->target, "");
        dialog_open(browser, NULL);
    } else if (event.key == PRESS_TAB && prompt->is_path) {
        complete_path(&prompting->input);
    } else if (event.key == PRESS_TAB) {
        int next = prompting->label + 1;
        prompting->label = next < (int)COUNT_OF(prompt->labels) && prompt->labels[next] ? next : 0;
    } else if (input_press(&prompting->input, event.key) && prompt->preview) {
        prompt->preview(prompting->target, prompting->input.text);
    }
}

void prompt_open(struct browser *browser, const struct prompt *prompt, void *target,
                 const char *text) {
    struct prompting *prompting = memory_zeroed(1, sizeof *prompting);
    *prompting = (struct prompting){{draw, handle}, prompt, target};
    input_set(&prompting->input, text);
    dialog_open(browser, &prompting->dialog);
}
