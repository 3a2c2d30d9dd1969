/* The three pickers are steps behind one table of operations, in a frame that they share. */
#pragma once

#include "ui/pickers/errand.h"
#include "ui/pickers/habits.h"
#include "ui/pickers/pickers.h"
#include "ui/toolkit/input.h"
#include "ui/toolkit/list.h"

struct picker;

struct step {
    const char *title;
    const struct action_table *keys; /* their target is the step's own data */
    /* Returns that data. */
    void *(*open)(struct picker *picker);
    void (*close)(void *self);
    /* Takes in news, before each frame and each event. Returns false while an Enter would come too
     * early to mean what the user expects; it is then kept for later, with the keys after it. */
    bool (*update)(void *self);
    void (*draw)(void *self, struct canvas *canvas, struct box body);
    /* Keys that `keys` does not have, clicks and the wheel. */
    void (*handle)(void *self, struct event event);
};

extern const struct step device_step, process_step, form_step;

/* A line to type at the foot of the screen. On failure it stays, with the error. */
struct picker_question {
    const char *label;
    bool (*accept)(void *self, const char *text, struct error *error);
};

struct picker {
    struct terminal *terminal;
    struct capture_options *options;
    struct habits habits;
    struct errands errands;

    struct errand *visit; /* follows the chosen device's processes; NULL in the device step */
    char *device_id;      /* chosen last */
    char *target_name, *target_warning;
    /* The last platform that the device reported. */
    struct capture_platform platform;
    bool keeps_options; /* they came from the command line, or have been in the form */

    const struct step *step, *next_step;
    void *self;
    char *message; /* until the next key */
    enum role message_role;
    const struct picker_question *question;
    struct input answer;
    VECTOR(struct event) postponed;

    bool is_over;
    enum picker_outcome outcome;
    char *path;
};

/* Each of these takes effect once the event at hand has been handled. */
void picker_go(struct picker *picker, const struct step *step);
void picker_finish(struct picker *picker, enum picker_outcome outcome);
PRINTF_LIKE(3) void picker_say(struct picker *picker, enum role role, const char *format, ...);
void picker_ask(struct picker *picker, const struct picker_question *question, const char *text);

/* Connects to a device, and lets the previous one go. NULL only does the latter. */
void picker_visit(struct picker *picker, const char *id);
/* Cuts room for a paragraph off the bottom of `body`, and draws it there. */
void picker_draw_note(struct canvas *canvas, struct box *body, enum role role, const char *text);
/* Frees the text that is there, and keeps a copy of the new one, which may be NULL. */
void picker_set_text(char **place, const char *text);
