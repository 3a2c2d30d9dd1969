#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "ui/actions/actions.h"
#include "ui/chrome/chrome.h"
#include "ui/dialog.h"

static void put_figure(struct canvas *canvas, struct box *line, const char *label,
                       const char *value, const char *share) {
    /* Part of a number would be another number. */
    int spare = line->width - text_width(label) - 1 - text_width(value);
    if (spare < 0)
        return;
    canvas_format(canvas, line, style_on(ROLE_FAINT, ROLE_BAR), "%s ", label);
    canvas_put(canvas, line, style_on(ROLE_STRONG, ROLE_BAR), value);
    if (*share && text_width(share) + text_width(" ()") <= spare)
        canvas_format(canvas, line, ROLE_BAR, " (%s)", share);
    box_take_left(line, 3);
}

static void draw_weights(struct browser *browser, struct box *line) {
    const struct tree *tree = browser->tree;
    const struct flat_row *weights = &browser->subject.weights;
    struct canvas *canvas = browser->canvas;
    if (tree_is_difference(tree)) {
        put_figure(canvas, line, "before", units_format(weights->before.total, tree->unit).text,
                   "");
        put_figure(canvas, line, "after", units_format(weights->total, tree->unit).text, "");
        int64_t change = wrapping_subtract(weights->total, weights->before.total);
        put_figure(canvas, line, "change", units_format_change(change, tree->unit).text, "");
        return;
    }
    struct quantity (*format)(int64_t, const char *) =
        browser_is_signed(browser) ? units_format_change : units_format;
    int64_t whole = tree->nodes.items[0].size;
    put_figure(canvas, line, "total", format(weights->total, tree->unit).text,
               units_format_share(weights->total, whole).text);
    put_figure(canvas, line, "self", format(weights->self, tree->unit).text,
               units_format_share(weights->self, whole).text);
}

static void draw_place(struct browser *browser, struct box line) {
    const struct function *function = &browser->subject.function;
    struct buffer place = {0};
    buffer_append_text(&place, function->module);
    const char *file = text_base_name(function->file);
    if (*file)
        buffer_format(&place, function->line ? "  %s:%u" : "  %s", file, function->line);
    if (function->flags & FUNCTION_INLINED)
        buffer_append_text(&place, "  inlined");
    canvas_put_right(browser->canvas, &line, ROLE_BAR, buffer_text(&place));
    buffer_free(&place);
}

void details_draw(struct browser *browser, struct box box) {
    const struct subject *subject = &browser->subject;
    if (!box.height || !subject->exists)
        return;
    canvas_fill(browser->canvas, box, ROLE_BAR);
    box = box_inset(box, 1, 0);
    struct box name = box_row(box, 0), figures = box_row(box, 1);
    canvas_put_name(browser->canvas, &name, style_on(ROLE_STRONG, ROLE_BAR),
                    subject->function.name);
    if (*subject->note)
        canvas_format(browser->canvas, &figures, ROLE_BAR, "%s   ", subject->note);
    else if (browser->tree)
        draw_weights(browser, &figures);
    draw_place(browser, figures);
}

void footer_draw(struct browser *browser, struct box body, struct box footer) {
    struct canvas *canvas = browser->canvas;
    if (*browser->message) {
        body.height += footer.height;
        dialog_draw_message(canvas, body, browser->message_role, browser->message);
        return;
    }
    box_take_left(&footer, 1);
    struct box always = box_take_right(&footer, text_width("? help  q quit "));
    keys_draw_hint(canvas, &always, "?", "help");
    keys_draw_hint(canvas, &always, "q", "quit");
    box_take_right(&footer, 2);
    const struct action_table *own = &tabs[browser->tab].view->actions;
    void *state = browser_view_state(browser);
    actions_draw_hints(own, state, canvas, &footer);
    for (const struct action_table *const *table = shared_actions; *table; table++)
        for (const struct action *row = (*table)->rows; row < (*table)->rows + (*table)->count;
             row++)
            if (!actions_shadow(own, state, row))
                actions_draw_hints(&(struct action_table){NULL, row, 1}, browser, canvas, &footer);
}
