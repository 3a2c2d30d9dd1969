#include "ui/dialog.h"

#include "ui/browser.h"

void dialog_open(struct browser *browser, struct dialog *dialog) {
    if (browser->dialog && browser->dialog->release)
        browser->dialog->release(browser->dialog);
    free(browser->dialog);
    browser->dialog = dialog;
}

void dialog_draw_message(struct canvas *canvas, struct box body, enum role role, const char *text) {
    struct box place = box_take_bottom(&body, canvas_paragraph_height(text, body.width - 2));
    canvas_fill(canvas, place, ROLE_TEXT);
    place = box_inset(place, 1, 0);
    canvas_paragraph(canvas, &place, role, text);
}
