#include "export/web.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

static unsigned hash_of(const char *text) {
    return (unsigned)(pool_hash_bytes(text, strlen(text)) >> 32);
}

/* As hex, because not every SVG viewer knows hsl(). */
static struct colour from_hsl(double hue, double saturation, double lightness) {
    unsigned channels[3];
    for (int i = 0; i < 3; i++) {
        double sector = fmod((const double[]){0, 8, 4}[i] + hue / 30, 12);
        double wave = fmax(-1, fmin(fmin(sector - 3, 9 - sector), 1));
        channels[i] = (unsigned)lround(
            255 * (lightness - saturation * fmin(lightness, 1 - lightness) * wave));
    }
    struct colour colour;
    snprintf(colour.text, sizeof colour.text, "#%02x%02x%02x", channels[0], channels[1],
             channels[2]);
    return colour;
}

struct colour web_function_colour(const struct function *function) {
    static const int library_hues[] = {48, 165, 190, 335, 75, 4};
    unsigned shade = hash_of(function->name);
    if (function->flags & FUNCTION_TASK || !strcmp(function->name, "all"))
        return from_hsl(220, 0.1, 0.84);
    int hue = 26;
    if (function->flags & FUNCTION_KERNEL)
        hue = 268;
    else if (function->flags & FUNCTION_JAVA)
        hue = 115;
    else if (text_starts_with(function->module, "libc.") ||
             text_starts_with(function->module, "ld-"))
        hue = 212;
    else if (strstr(function->module, ".so"))
        hue = library_hues[hash_of(function->module) % COUNT_OF(library_hues)];
    return from_hsl(hue + (int)(shade % 13), function->flags & FUNCTION_UNNAMED ? 0.3 : 0.78,
                    0.68 + (double)(shade / 13 % 10) / 100);
}

int web_heat(const struct tree *tree, node_id node) {
    double change = (double)tree->nodes.items[node].total - (double)tree_before(tree, node).total;
    return (int)lround(fmax(-1, fmin(change / (double)MAX(tree->nodes.items[node].size, 1), 1)) *
                       100);
}

struct colour web_heat_colour(int heat) {
    return from_hsl(heat > 0 ? 4 : 214, heat ? 0.85 : 0, 0.9 - 0.27 * sqrt(abs(heat) / 100.0));
}

char *web_title(const struct export_request *request) {
    const char *name = text_base_name(session_path(request->session)),
               *before = session_before_path(request->session);
    return before ? memory_format("%s (before) and %s (after)", text_base_name(before), name)
                  : memory_text(name);
}

void web_write_text(const char *text, FILE *out) {
    struct buffer printable = {0};
    text_append_printable(&printable, text);
    for (const char *next = buffer_text(&printable); *next; next++) {
        if (strchr("<>&\"'", *next))
            fprintf(out, "&#%d;", *next);
        else
            fputc(*next, out);
    }
    buffer_free(&printable);
}
